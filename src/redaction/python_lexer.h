// Splits Python into tokens. It accepts any input, such as one truncated line of a longer statement.
#pragma once

#include <cstdint>
#include <string_view>

namespace tfmemprof::redaction {

enum class TokenKind : uint8_t { kEnd, kName, kString, kFormatString, kComment, kOperator, kNewline };

struct PythonToken {
    TokenKind kind = TokenKind::kEnd;
    std::string_view text;  // Of a string, without its prefix and quotes. A number counts as a name.

    bool is_string() const { return kind == TokenKind::kString || kind == TokenKind::kFormatString; }
    bool is_operator(std::string_view symbol) const { return kind == TokenKind::kOperator && text == symbol; }
};

class PythonLexer {
public:
    explicit PythonLexer(std::string_view source) : source_(source) {}

    PythonToken read_token();

private:
    PythonToken read_string(TokenKind kind);
    PythonToken advance_to(size_t end, TokenKind kind);

    std::string_view source_;
    size_t index_ = 0;
};

}  // namespace tfmemprof::redaction
