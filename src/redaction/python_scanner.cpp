// Finds the string literals of Python source that are bound to a credential's name. Code is never matched.

#include <map>

#include "redaction/characters.h"
#include "redaction/known_values.h"
#include "redaction/python_lexer.h"
#include "redaction/values.h"

namespace tfmemprof::redaction {
namespace {

// Variables that are passed on as a credential, as `x` is in `login(token=x)`.
using Aliases = std::map<std::string_view, Sensitivity>;

enum class BracketKind : uint8_t { kStatement, kCall, kSubscript, kSequence, kBraces };

// The state of one open bracket, or of the statement. An element is the text between two commas.
struct BracketState {
    BracketKind kind = BracketKind::kStatement;
    Sensitivity inherited{};      // Of each element.
    Sensitivity default_value{};  // Of `default=` and `value=`, as in add_argument("--token", default=...).
    bool is_lookup = false;       // The first element is a name: getenv("HF_TOKEN", ...).
    bool inherits_digest = false;

    Sensitivity value{};       // Of the literals from here to the element's end.
    Sensitivity next_value{};  // Of the next element, as in setdefault("HF_TOKEN", ...).
    Sensitivity target{};      // Of the earlier names that an "=" would also assign to.
    std::string_view name;     // The latest identifier or key, which an "=" or ":" would bind.
    bool is_annotation = false;
    bool is_digest = false;
};

Sensitivity limit_to_possible(Sensitivity sensitivity) {
    return std::min(sensitivity, Sensitivity::kPossible);
}

bool is_name(std::string_view text) {
    return !text.empty() && text.size() <= 128 && std::ranges::all_of(text, is_name_character);
}

class PythonScanner {
public:
    PythonScanner(int depth, Aliases& aliases, Matches& matches)
        : depth_(depth), aliases_(aliases), matches_(matches) {}

    void scan(std::string_view source) {
        PythonLexer lexer(source);
        for (PythonToken token = read_code_token(lexer); token.kind != TokenKind::kEnd; token = next_) {
            next_ = read_code_token(lexer);
            if (token.is_string()) {
                scan_string(token);
            } else if (token.kind == TokenKind::kName) {
                scan_name(token.text);
            } else if (token.kind == TokenKind::kOperator) {
                scan_operator(token.text);
            } else if (brackets_.size() == 1) {
                start_statement();
            } else {
                continue;
            }
            previous_ = token;
        }
    }

private:
    // Python's own parser stops at 200.
    static constexpr size_t kMaxBracketDepth = 256;

    PythonToken read_code_token(PythonLexer& lexer) {
        PythonToken token = lexer.read_token();
        for (; token.kind == TokenKind::kComment; token = lexer.read_token()) scan_text(token.text, depth_, matches_);
        return token;
    }

    void start_statement() {
        brackets_.assign(1, {});
        is_compound_header_ = false;
    }

    Sensitivity classify_target(std::string_view name) const {
        const auto alias = aliases_.find(name);
        return std::max(classify_name(name), alias == aliases_.end() ? Sensitivity::kNone : alias->second);
    }

    void scan_name(std::string_view name) {
        BracketState& state = brackets_.back();
        const bool ends_element = next_.kind != TokenKind::kOperator || is_one_of(next_.text[0], ",)}");
        if (state.value >= Sensitivity::kLikely && ends_element && !previous_.is_operator(".") &&
            next_.kind != TokenKind::kName && !is_digit(name[0]) && classify_name(name) < state.value)
            aliases_.emplace(name, Sensitivity::kPossible);
        // A number after ":" is kept, since JSON must stay valid.
        if (state.value == Sensitivity::kCertain && previous_.is_operator("=") && is_digit(name[0]) &&
            is_credential(name, state.value))
            matches_.push_back(name);
        if (previous_.kind == TokenKind::kName && previous_.text == "def") function_name_ = name;
        if (name == "return") {
            const Sensitivity level = classify_name(function_name_);
            state.value = level == Sensitivity::kCertain ? level : limit_to_possible(level);
        } else if (name == "lambda") {
            state.value = Sensitivity::kNone;
        } else if (brackets_.size() == 1 && state.name.empty() && next_.kind != TokenKind::kEnd &&
                   is_one_of(name, {"class", "def", "elif", "else", "except", "for", "if", "try", "while", "with"})) {
            is_compound_header_ = true;
        }
        if (!state.is_annotation) state.name = name;
    }

    Sensitivity get_literal_sensitivity(const PythonToken& token) const {
        const BracketState& state = brackets_.back();
        if (previous_.is_operator("==") || previous_.is_operator("!=")) {
            const Sensitivity level = classify_name(state.name);
            return level == Sensitivity::kCertain ? level : limit_to_possible(level);
        }
        if (state.is_lookup || (state.kind == BracketKind::kBraces && next_.is_operator(":")))
            return Sensitivity::kNone;
        // An option's other spelling, or a separator as in ", ".join(...).
        const bool is_syntax = token.text.starts_with("--") || (token.text.size() <= 2 && !is_name(token.text)) ||
                               (token.text.size() == 2 && token.text[0] == '-');
        return is_syntax ? limit_to_possible(state.value) : state.value;
    }

    void scan_string(const PythonToken& token) {
        BracketState& state = brackets_.back();
        const std::string_view text = token.text;
        const Sensitivity sensitivity = get_literal_sensitivity(token);
        if (token.kind == TokenKind::kFormatString && contains(text, "{")) {
            if (sensitivity != Sensitivity::kNone) scan_format_string(text);
        } else if (is_credential(text, sensitivity)) {
            matches_.push_back(text);
            remember_if_opaque(text, sensitivity);
        } else if (!state.is_digest && is_standalone_credential(text)) {
            matches_.push_back(text);
        }
        scan_text(text, depth_, matches_);
        if (!is_name(text)) return;
        const bool is_key = state.kind == BracketKind::kSubscript || next_.is_operator(":");
        if (is_key && !state.is_annotation) state.name = text;
        if (!next_.is_operator(",")) return;
        const Sensitivity level = classify_name(text);
        state.default_value = std::max(state.default_value, level);
        // ["password", "email"] lists column names, ["--password", "x"] is a command, and ("x-api-key", "x") a header.
        const bool names_next = state.kind == BracketKind::kCall || contains(text, "-") || text == "Authorization";
        if (state.kind != BracketKind::kBraces) state.next_value = names_next ? level : limit_to_possible(level);
    }

    // The fields are code, so only the opaque text between them is matched.
    void scan_format_string(std::string_view text) {
        for (size_t index = 0; index < text.size();) {
            const size_t end = std::min(text.find_first_of("{ ", index), text.size());
            if (is_opaque(slice(text, index, end))) matches_.push_back(slice(text, index, end));
            index = std::min(get_character(text, end) == '{' ? text.find('}', end) : end, text.size()) + 1;
        }
    }

    void scan_operator(std::string_view symbol) {
        if (is_one_of(symbol, {"=", ":=", "+="})) return bind_name();
        switch (symbol[0]) {
            case '(':
            case '[':
            case '{': return open_bracket(symbol[0]);
            case ')':
            case ']':
            case '}': return close_bracket();
            case ',': return start_element();
            case ';': return start_statement();
            case ':': return scan_colon();
            default: return;
        }
    }

    void bind_name() {
        BracketState& state = brackets_.back();
        Sensitivity level = std::max(state.target, classify_target(state.name));
        if (is_one_of(state.name, {"default", "value", "const"})) level = std::max(level, state.default_value);
        // In `a = b = "x"` both names count. A keyword argument has only its own.
        if (state.kind == BracketKind::kStatement) level = std::max(level, state.value);
        state.value = state.kind == BracketKind::kBraces ? std::max(level, state.inherited) : level;
        state.is_digest = state.is_digest || is_digest_name(state.name);
        state.is_annotation = state.is_lookup = false;
    }

    void scan_colon() {
        BracketState& state = brackets_.back();
        if (state.kind == BracketKind::kStatement && is_compound_header_) return start_statement();
        // One line of a dict display has no opening brace.
        if (state.kind == BracketKind::kBraces || previous_.is_string()) return bind_name();
        state.is_annotation = true;
    }

    void start_element() {
        BracketState& state = brackets_.back();
        if (state.kind == BracketKind::kStatement) {
            // `user, password = ...` binds both names. After `token="x",` the line is part of an argument list.
            const bool has_target = state.value == Sensitivity::kNone && previous_.kind == TokenKind::kName;
            if (has_target) state.target = std::max(state.target, classify_target(state.name));
            if (next_.is_string()) state.value = std::max(state.value, state.next_value);
            if (!next_.is_string()) state.value = Sensitivity::kNone;
        } else {
            state.value = std::max(state.inherited, state.next_value);
            state.target = Sensitivity::kNone;
        }
        state.name = {};
        state.next_value = Sensitivity::kNone;
        state.is_annotation = state.is_lookup = false;
        state.is_digest = state.inherits_digest;
    }

    void open_bracket(char bracket) {
        if (brackets_.size() == kMaxBracketDepth) start_statement();
        const BracketState& outer = brackets_.back();
        const bool follows_name = previous_.kind == TokenKind::kName &&
                                  !is_one_of(previous_.text, {"and", "else", "if", "in", "not", "or", "return"});
        const bool is_postfix = follows_name || previous_.is_operator(")") || previous_.is_operator("]");
        BracketState inner{.kind = bracket == '{' ? BracketKind::kBraces : BracketKind::kSequence,
                           .inherited = outer.value};
        if (is_postfix && bracket == '[') {
            inner = {.kind = BracketKind::kSubscript};
        } else if (is_postfix && bracket == '(') {
            const std::string_view function = follows_name ? previous_.text : "";
            inner = {
                .kind = BracketKind::kCall, .default_value = outer.value, .is_lookup = is_lookup_function(function)};
            // A lookup returns its fallback argument. Any other call may take a prompt or an encoding.
            inner.inherited = inner.is_lookup && function != "open"
                                  ? outer.value
                                  : std::max(limit_to_possible(outer.value), classify_function(function));
        }
        inner.value = inner.inherited;
        inner.is_digest = inner.inherits_digest = outer.is_digest;
        brackets_.push_back(inner);
    }

    void close_bracket() {
        if (brackets_.size() == 1) return start_statement();
        const BracketState inner = brackets_.back();
        brackets_.pop_back();
        BracketState& outer = brackets_.back();
        if (inner.kind != BracketKind::kSubscript || outer.is_annotation || !previous_.is_string()) return;
        // secrets["hub"] = ... and os.environ["HF_TOKEN"] = ...
        if (next_.is_operator("=")) outer.target = std::max(outer.target, classify_name(outer.name));
        outer.name = inner.name;
    }

    int depth_;
    Aliases& aliases_;
    Matches& matches_;
    std::vector<BracketState> brackets_{1};
    PythonToken previous_;
    PythonToken next_;
    std::string_view function_name_;   // Of the latest `def`.
    bool is_compound_header_ = false;  // The statement's ":" starts a block, not an annotation.
};

}  // namespace

void scan_python(std::string_view text, int depth, Matches& matches) {
    Aliases aliases;
    PythonScanner(depth, aliases, matches).scan(text);
    // A variable is assigned before the use that reveals it as a credential.
    if (!aliases.empty() && depth <= 1) PythonScanner(depth, aliases, matches).scan(text);
}

}  // namespace tfmemprof::redaction
