// Writes captures as release 0.1 did, past the interner, and reads them back. Every credential is invented.
#include <unistd.h>

#include <filesystem>

#include "capture/reader.h"
#include "capture/writer.h"
#include "test_ledger.h"

namespace tfmemprof {
namespace {

class UnredactedCapture : public testing::Test {
protected:
    void TearDown() override { std::filesystem::remove(path); }

    StringId add_string(const char* text) { return catalog.add(std::string(text)); }

    Catalog write_and_read() {
        Writer(fixture.ledger, File::create(path, true), {}).finish();
        return read_capture(path).catalog;
    }

    TestLedger fixture;
    Catalog& catalog = fixture.ledger.catalog();
    std::string path = testing::TempDir() + "unredacted" + std::to_string(::getpid()) + ".tfmem";
};

TEST_F(UnredactedCapture, HasEachStringRedactedInItsOwnSyntax) {
    const StringId layer_name = add_string("dense_for_OldArgument1");
    catalog.add(Property{.key = add_string("command"), .value = add_string("a.py --token OldArgument1 --pwd 'b c d'")});
    const StringId line = add_string("load(password=password, token='OldLiteral2')");
    catalog.add(Frame{.line = 7, .kind = CodeKind::kUser, .source = line});

    const Catalog read = write_and_read();

    EXPECT_EQ(read.property("command"), "a.py --token [REDACTED] --pwd '[REDACTED]'");
    EXPECT_EQ(read[line], "load(password=password, token='[REDACTED]')");
    EXPECT_EQ(read[layer_name], "dense_for_[REDACTED]");
}

TEST_F(UnredactedCapture, KeepsOnlyTheKeysThatAStoredLineContains) {
    const StringId subject = add_string(R"(cache["alice"]["features"])");
    const StringId runtime_key = add_string(R"("alice")");
    const StringId literal_key = add_string(R"("features")");
    catalog.add(Frame{.kind = CodeKind::kUser, .source = add_string("cache[user]['features'].append(x)")});
    catalog.add(HolderPath{
        .links = {{.kind = LinkKind::kItem, .name = runtime_key}, {.kind = LinkKind::kItem, .name = literal_key}}});

    const Catalog read = write_and_read();

    EXPECT_EQ(read[subject], R"(cache[...]["features"])");
    EXPECT_EQ(read[runtime_key], "");
    EXPECT_EQ(read[literal_key], R"("features")");
}

}  // namespace
}  // namespace tfmemprof
