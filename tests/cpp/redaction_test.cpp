// Every credential here is invented. Those in a provider's format are assembled at run time.
#include "redaction/redaction.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace tfmemprof {
namespace {

using Examples = std::initializer_list<std::string_view>;

std::string replace_all(std::string_view text, std::string_view pattern, std::string_view replacement) {
    std::string result(text);
    for (size_t index = result.find(pattern); index != std::string::npos;
         index = result.find(pattern, index + replacement.size()))
        result.replace(index, pattern.size(), replacement);
    return result;
}

// A new value for each example, because the redactor remembers the values that it has matched.
std::string make_marker() {
    static int marker_count = 1000;
    return "Marker" + std::to_string(++marker_count) + "x";
}

// "~~" stands for a credential. Exactly those must be replaced, and a second pass must change nothing.
void expect_redacted(Syntax syntax, Examples examples) {
    for (const std::string_view example : examples) {
        const std::string redacted = redact(replace_all(example, "~~", make_marker()), syntax);
        EXPECT_EQ(redacted, replace_all(example, "~~", kRedacted));
        EXPECT_EQ(redact(redacted, syntax), redacted);
    }
}

TEST(Redaction, ReplacesOptionValuesInCommands) {
    expect_redacted(Syntax::kCommand, {
                                          "train.py --hf-token ~~ --epochs 3",
                                          "train.py --token=~~ --api_key ~~",
                                          "train.py -password ~~",
                                          "train.py --key ~~",
                                          "train.py logger.wandb.apiKey=~~ lr=0.1",
                                          "train.py +db.password=~~",
                                          "env API_KEY=~~ python train.py",
                                          "bash -c 'HF_TOKEN=~~ python train.py --epochs 3'",
                                          "bash -lc 'export SECRET=\"~~\"; python train.py'",
                                          "bash -c 'wandb login ~~ && python train.py'",
                                          "bash -c 'docker login -u me -p ~~'",
                                          "bash -c 'curl -u me:~~ https://example.com/data'",
                                          "bash -c 'curl -H \"Authorization: Bearer ~~\" https://example.com'",
                                          "mysql -p~~ runs",
                                          "aws configure set aws_secret_access_key ~~",
                                          "train.py 'db={password: ~~, port: 5432}'",
                                          R"(-c 'import hub; hub.login('"'"'~~'"'"')')",
                                          R"(train.py --config '{"lr": 0.1, "auth": {"api_key": "~~"}}')",
                                          R"(train.py --config '{"tokens": ["~~"]}')",
                                          "train.py --header 'X-Api-Key: ~~'",
                                          "train.py --data https://me:~~@example.com/data.csv",
                                          "train.py --db=postgresql://me:~~@db:5432/runs",
                                      });
}

TEST(Redaction, ReplacesWholeArgumentsOfAnyShape) {
    EXPECT_EQ(
        format_command({"a.py", "--password", "two words", "--token", "abcd", "--secret=it's & more", "b c", ""}),
        R"(a.py --password '[REDACTED]' --token [REDACTED] '--secret=[REDACTED]'"[REDACTED]"'[REDACTED]' 'b c' '')");
}

TEST(Redaction, TruncatesACommandAfterRedactingIt) {
    const std::string command = format_command({std::string(4075, 'a'), "s3://me:plainword@bucket"});
    EXPECT_EQ(command.size(), 4096U);
    EXPECT_TRUE(command.ends_with("s3://me:[REDACTED]@b")) << command.substr(4070);
}

TEST(Redaction, ReplacesCredentialsInText) {
    expect_redacted(Syntax::kText,
                    {
                        "https://~~@github.com/me/repo.git",
                        "redis://:~~@cache:6379/0",
                        "root:~~@tcp(db:3306)/runs",
                        "https://b.s3.amazonaws.com/x?X-Amz-Expires=60&X-Amz-Signature=~~&part=1",
                        "https://a.blob.core.windows.net/x?sv=2024&sig=~~",
                        "https://example.com/v1?key=~~#top",
                        "AccountName=me;AccountKey=~~;EndpointSuffix=core.windows.net",
                        "Server=db;Uid=me;Pwd=~~;",
                        "host=db password=~~ user=me",
                        "Authorization: Basic ~~",
                        "Cookie: ~~",
                        "401 for header Bearer ~~",
                        "password: ~~\nuser: me",
                        "aws_secret_access_key = ~~",
                        "AuthenticationError: Incorrect API key provided: ~~.",
                        "ValueError: bad config {'token': '~~', 'epochs': 3}",
                        "CalledProcessError: Command '['upload', '--token', '~~']' returned non-zero exit status 1.",
                        R"({\"api_key\": \"~~\"})",
                    });
    EXPECT_EQ(redact("https://me:p/a@ss@example.com/x@y", Syntax::kText), "https://me:[REDACTED]@example.com/x@y");
}

TEST(Redaction, ReplacesLiteralsInPython) {
    expect_redacted(Syntax::kPython, {
                                         R"(HF_TOKEN = "~~")",
                                         R"(self.apiKey = b'~~')",
                                         R"(WANDB_KEY_PROD = "~~")",
                                         R"(api_key: Optional[str] = "~~")",
                                         R"(def load(name="mnist", token: str = "~~", split="train"):)",
                                         R"(if use_hub: token = "~~")",
                                         R"(password = backup = "~~")",
                                         R"(data = load("mnist", token="~~", split="train"))",
                                         R"(config = {"name": "run", "secret": "~~", "mode": "fast"})",
                                         R"("client_secret": "~~",)",
                                         R"(token="~~", split="train",)",
                                         R"(os.environ["KAGGLE_KEY"] = "~~")",
                                         R"(secrets["hub"] = "~~")",
                                         R"(os.environ.setdefault("HF_TOKEN", "~~"))",
                                         R"(value = os.getenv("HF_TOKEN", "~~"))",
                                         R"(token = os.environ.get("HUB", "~~"))",
                                         R"(token = os.environ.get("HF_TOKEN") or "~~")",
                                         R"(password = base64.b64decode("~~").decode("utf-8"))",
                                         R"(huggingface_hub.login("~~"))",
                                         R"(wandb.login(key="~~"))",
                                         R"(requests.get(url, auth=(user, "~~")))",
                                         R"(parser.add_argument("--token", "-t", default="~~", help="for the hub"))",
                                         R"(flags.DEFINE_string("api_key", "~~", "For the hub."))",
                                         R"(subprocess.run(["upload", "--password", "~~", "model"]))",
                                         R"(headers = {"X-Auth-Token": "~~"})",
                                         R"(url = f"https://{user}:~~@example.com/{name}")",
                                         R"(config = json.loads('{"password": "~~"}'))",
                                         R"(assert password == "~~")",
                                         "API_KEYS = [\n    '~~',\n    '~~',\n]\nname = 'run'",
                                         "TOKEN = (\n    # From the hub.\n    '~~'\n)",
                                         "TOKEN = \\\n    '~~'",
                                         "SECRET = '''\n    ~~\n    ~~\n'''\nx = 1",
                                         "def get_api_key():\n    return '~~'",
                                         "value = '~~'\nlogin(token=value)",
                                         "x = 1  # token: ~~",
                                         "# The old password was ~~",
                                         "# HF_TOKEN = \"~~\"",
                                         "get_ipython().run_line_magic('env', 'HF_TOKEN=~~')",
                                         "get_ipython().system('huggingface-cli login --token ~~')",
                                         R"(token = "~~)",
                                         R"(headers = [("x-api-key", "~~")])",
                                         R"(WEBHOOK_URL = "~~")",
                                     });
    EXPECT_EQ(redact(R"(user, password = "me", "two words")", Syntax::kPython),
              R"(user, password = "[REDACTED]", "[REDACTED]")");
    EXPECT_EQ(redact("password = 12345678", Syntax::kPython), "password = [REDACTED]");
}

TEST(Redaction, KeepsOrdinaryText) {
    expect_redacted(Syntax::kPython,
                    {
                        R"(tokens = tokenizer("a sentence", pad_token="[PAD]", oov_token="unknown"))",
                        R"(layer = MultiHeadAttention(key_dim=64, name="attention_1")(query, key=key))",
                        R"(best = max(rows, key=lambda row: row["accuracy"]))",
                        R"(cache["features"].append(batch["input_ids"]))",
                        R"(features = lookup(key="conv_256"))",
                        R"(IMAGE_KEY = "image_raw")",
                        R"(token = "<|endoftext|>" if done else next_token)",
                        R"(token = os.environ["HF_TOKEN"])",
                        R"(api_key = userdata.get("GOOGLE_API_KEY"))",
                        R"(password = getpass("Enter your password: "))",
                        R"(token = open("token.txt").read())",
                        R"(login(token=args.token))",
                        R"(headers = {"Authorization": f"Bearer {token}"})",
                        R"(url = f"https://{user}:{password}@example.com")",
                        R"(columns = ["password", "email"])",
                        R"(forward_pass = "enabled")",
                        R"(token_file = "hub/token")",
                        R"(get_file(origin=url, file_hash="0d3c4465a7fd013edaff839c8faa36d326bcccc9"))",
                        R"(from huggingface_hub import hf_hub_download_with_retries)",
                        R"(model = load("bert_en_uncased_L-12_H-768_A-12", "EfficientNetV2B0Backbone"))",
                        "# token = next(stream)",
                    });
    expect_redacted(
        Syntax::kCommand,
        {
            "train.py --max-tokens 512 --pad-token '[PAD]' --key-dim 64 --sort-key val_loss model.num_tokens=30000",
            "train.py --use-auth-token --epochs 3 --token-file /run/token --tokenizer bert-base-uncased",
            "train.py --run-id 5e0db62ccc98a7f899e5ac7903c8354c --data gs://bucket/a@2024/b",
            "bash -c 'python train.py --token $HF_TOKEN'",
            "secret_in_key.py ResNet50V2",
        });
    expect_redacted(Syntax::kText, {
                                       "model/multi_head_attention/key/einsum/Einsum:0",
                                       "embedding/token:output:0",
                                       "__inference_one_step_on_data_12345",
                                       "/tmp/pytest-0/test_secret_in_key0/token=[REDACTED]",
                                       "http://localhost:8080/users/me@example.com",
                                       "ssh://git@github.com/me/repo.git",
                                       "tensorflow/tensorflow:2.19@sha256:abcd",
                                       "history[\"token_ids\"]",
                                   });
}

TEST(Redaction, RecognizesTokenFormatsInAnyContext) {
    for (const std::string prefix : {"hf_", "ghp_", "github_pat_", "glpat-", "sk-proj-", "AKIA", "AIza", "xoxb-", "eyJ",
                                     "hooks.slack.com/services/"}) {
        const std::string token = prefix + "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
        EXPECT_EQ(redact("/runs/" + token + " a", Syntax::kText), "/runs/[REDACTED] a");
        EXPECT_EQ(redact("f('a\\n" + token + "')", Syntax::kPython), "f('a\\n[REDACTED]')");
        EXPECT_EQ(redact("cut " + token.substr(0, prefix.size() + 8), Syntax::kText), "cut [REDACTED]");
    }
}

TEST(Redaction, RecognizesGeneratedKeysWithoutAName) {
    std::string key;
    for (int index = 0; index < 10; ++index) key += "3f" + std::to_string(index) + "a";
    EXPECT_EQ(redact("start('" + key + "')", Syntax::kPython), "start('[REDACTED]')");
    EXPECT_EQ(redact("train.py " + key, Syntax::kCommand), "train.py [REDACTED]");
}

TEST(Redaction, KeepsTheLinesOfAPrivateKey) {
    const std::string label = std::string("RSA PRIVATE") + " KEY-----";
    const auto make_source = [&](std::string_view body) {
        return replace_all(
            "pem = (\n  '-----BEGIN " + label + "\\n'\n  '~~\\n'\n  '~~\\n'\n  '-----END " + label + "'\n)\nx = 1\n",
            "~~", body);
    };
    EXPECT_EQ(redact(make_source("abcd+/ef=="), Syntax::kPython), make_source(kRedacted));
    EXPECT_EQ(find_credential_lines(make_source("abcd+/ef==")), (std::vector<size_t>{2, 3}));
}

TEST(Redaction, RemembersValuesFromTheEnvironmentAndArguments) {
    for (const char* entry :
         {"SERVICE_KEY=plain-service-value", "DATABASE_URL=pg://me:Env4Password@db/x", "DB_PASSWORD=float",
          "GOOGLE_APPLICATION_CREDENTIALS=/home/me/credentials", "MODEL=resnet50_v2_large"})
        remember_environment_entry(entry);
    format_command({"train.py", "--token", "argumentvalue"});
    EXPECT_EQ(redact("a_plain-service-value_1/Env4Password/argumentvalue/plain-service-va", Syntax::kText),
              "a_[REDACTED]_1/[REDACTED]/[REDACTED]/[REDACTED]");
    expect_redacted(Syntax::kText, {"float32 /home/me/credentials resnet50_v2_large"});
}

TEST(Redaction, RemembersOnlyDistinctiveValuesFromSource) {
    redact("HF_TOKEN = 'SOURCE_MARKER_VALUE'\nsort_key = 'Complex128'", Syntax::kPython);
    EXPECT_EQ(redact("SOURCE_MARKER_VALUE Complex128", Syntax::kText), "[REDACTED] Complex128");
}

TEST(Redaction, MatchesAStoredLineWithTheCurrentOne) {
    EXPECT_TRUE(matches_stored_line("f(token='[REDACTED]', n=1)", "f(token='abc', n=1)"));
    EXPECT_FALSE(matches_stored_line("f(token='[REDACTED]', n=1)", "f(token='abc', n=2)"));
    EXPECT_FALSE(matches_stored_line("f(token='[REDACTED]')", "g(f(token='abc')"));
    EXPECT_FALSE(matches_stored_line("x = f(1)", "x = f(1) * 2"));
    for (size_t padding = 200; padding < 240; ++padding) {
        const std::string line = "f(" + std::string(padding, 'a') + ", token='abcd', n=1)";
        const std::string stored = redact(line, Syntax::kPython).substr(0, kMaxStoredLineBytes);
        EXPECT_TRUE(matches_stored_line(stored, line)) << padding;
        EXPECT_FALSE(matches_stored_line(stored, "g" + line)) << padding;
    }
}

TEST(Redaction, KeepsOnlyKeysThatTheSourceSpellsOut) {
    EXPECT_TRUE(is_literal_key("loss", "history = dict(loss=[])"));
    EXPECT_FALSE(is_literal_key("los", "history['loss']"));
    EXPECT_FALSE(is_literal_key("Tenant4711", "name = 'Tenant4711'"));
}

// Under the sanitizers, this also checks every scanner's indexing.
TEST(Redaction, KeepsLineBreaksInRandomInput) {
    const std::vector<std::string> fragments{"token",
                                             "password",
                                             "--key",
                                             "login",
                                             "=",
                                             ":",
                                             "'",
                                             "\"",
                                             "'''",
                                             "\\",
                                             "\n",
                                             "\r\n",
                                             " ",
                                             "(",
                                             ")",
                                             "[",
                                             "]",
                                             "{",
                                             "}",
                                             ",",
                                             "#",
                                             "://",
                                             "@",
                                             "/",
                                             "?",
                                             "hf_",
                                             "Ab3dE9",
                                             "-c",
                                             "f",
                                             "Bearer",
                                             "-----BEGIN PRIVATE",
                                             " KEY",
                                             "\xff"};
    std::mt19937 generator(1);  // NOLINT(bugprone-random-generator-seed)
    for (int iteration = 0; iteration < 5000; ++iteration) {
        std::string text;
        for (size_t count = generator() % 24; count > 0; --count) text += fragments[generator() % fragments.size()];
        for (const Syntax syntax : {Syntax::kText, Syntax::kPython, Syntax::kCommand})
            ASSERT_EQ(std::ranges::count(redact(text, syntax), '\n'), std::ranges::count(text, '\n')) << text;
    }
}

}  // namespace
}  // namespace tfmemprof
