// Each scanner appends the credentials that it finds in `text` to `matches`, as views into `text`, in any order.
#pragma once

#include <string_view>
#include <vector>

namespace tfmemprof::redaction {

using Matches = std::vector<std::string_view>;

// Syntaxes nest, as JSON does in a string literal in a `python -c` argument. `depth` counts the enclosing ones, and
// this limit keeps the total time linear.
constexpr int kMaxNestingDepth = 4;

// NAME=VALUE, NAME: VALUE, --NAME VALUE, authorization schemes, prose and URLs. Quoted text is also scanned as Python.
void scan_text(std::string_view text, int depth, Matches& matches);
// String literals, by the name that they are bound to. Their contents and comments are also scanned as text.
void scan_python(std::string_view text, int depth, Matches& matches);
// Shell words, by the option before them. Each is also unquoted and scanned as text.
void scan_command(std::string_view text, int depth, Matches& matches);
// The userinfo of URLs, and user:password@host without a scheme.
void scan_userinfo(std::string_view text, Matches& matches);
// Tokens with a provider's prefix, and PEM private keys. These need no context.
void scan_token_formats(std::string_view text, Matches& matches);

}  // namespace tfmemprof::redaction
