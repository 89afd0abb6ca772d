// Replaces credentials in text that is about to be stored or shown. docs/credentials.md lists the rules.
//
// Every function takes time linear in its input, uses no lock and no locale, and so may run inside an allocation hook.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tfmemprof {

inline constexpr std::string_view kRedacted = "[REDACTED]";
// A capture truncates a source line to this length, after redacting it.
inline constexpr size_t kMaxStoredLineBytes = 240;

enum class Syntax : uint8_t {
    kText,     // Names, paths and messages.
    kPython,   // A file, a cell or one line. JSON is scanned as Python, and stays valid.
    kCommand,  // A command line in POSIX shell quoting. Its quotes stay balanced.
};

// Replaces each credential with kRedacted, once per line that it covers, so line numbers do not change.
// A distinctive value is also remembered, and later calls in this process redact it in any context.
std::string redact(std::string_view text, Syntax syntax);

// The 0-based indexes of the lines of Python `source` that redact() changes. Only "\n" ends a line.
std::vector<size_t> find_credential_lines(std::string_view source);

// Quotes `arguments` as Python's shlex.join does, redacts the result, and only then truncates it to 4,096 bytes.
std::string format_command(const std::vector<std::string>& arguments);

// Remembers the credentials in one NAME=VALUE entry of the environment.
void remember_environment_entry(std::string_view entry);

// Whether `current`, a line of a file, can be the one that a capture stored as `stored`. Both are without indentation.
// kRedacted matches any text, since the job's environment may have caused it, and a truncated line matches as a prefix.
bool matches_stored_line(std::string_view stored, std::string_view current);

// Whether the dict key `key` is an ordinary word that `source_line` spells out. Any other key is the user's data.
bool is_literal_key(std::string_view key, std::string_view source_line);

}  // namespace tfmemprof
