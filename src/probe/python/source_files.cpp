#include "probe/python/source_files.h"

#include "system/files.h"

namespace tfmemprof {
namespace {

bool has_part(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

// No stream: it takes the locale's lock, which a thread that waits for us in a heap hook may hold.
std::string read_text(const std::string& path) {
    std::error_code error;
    // Fails for all but regular files, so a script read from a pipe is left alone.
    const auto size = std::filesystem::file_size(os::path_of(path), error);
    const int file = error || size > SourceFiles::kMaxFileBytes ? -1 : os::open_file(path, os::Opening::kRead);
    if (file < 0) return {};
    std::string text(size, '\0');
    try {
        text.resize(os::read_some(file, 0, text));
    } catch (const std::system_error&) {
        text.clear();
    }
    os::close_file(file);
    // To Python, a lone CR ends a line too.
    for (size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
        if (text[at + 1] != '\n') text[at] = '\n';
    }
    return text;
}

// The file is redacted as a whole, since a credential's name may be on an earlier line than its value.
std::vector<std::string> split_redacted_lines(std::string_view source) {
    const std::string redacted = redact(source, Syntax::kPython);
    const std::string_view text = redacted;
    std::vector<std::string> lines;
    for (size_t at = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; at < text.size();) {
        const size_t end = std::min(text.find('\n', at), text.size());
        std::string line(text.substr(at, end - at));
        line.erase(line.find_last_not_of(" \t\r") + 1);
        line.erase(0, line.find_first_not_of(" \t"));
        lines.push_back(line.substr(0, SourceFiles::kMaxLineBytes));
        at = end + 1;
    }
    return lines;
}

}  // namespace

void SourceFiles::add_rule(std::string part, std::string function, CodeKind kind) {
    rules_.push_back({.part = std::move(part), .function = std::move(function), .kind = kind});
}

void SourceFiles::add_cell(const std::string& file, const std::string& label, std::string_view text) {
    cells_[file] = label;
    lines_[label] = split_redacted_lines(text);
    nestings_[label] = nesting_of_lines(text);
}

bool SourceFiles::is_user(const std::string& file) const {
    size_t longest = 0;
    bool user = true;
    for (const auto& [root, root_is_user] : roots_) {
        if (root.size() < longest || !file.starts_with(root)) continue;
        longest = root.size();
        user = root_is_user;
    }
    const std::string_view rest = std::string_view(file).substr(longest);
    return user && !has_part(rest, "site-packages/") && !has_part(rest, "dist-packages/") && !generated_.contains(file);
}

CodeKind SourceFiles::kind_of(const std::string& file, const std::string& function) const {
    if (is_user(file)) return CodeKind::kUser;
    for (const Rule& rule : rules_) {
        if (has_part(file, rule.part) && (rule.function.empty() || rule.function == function)) return rule.kind;
    }
    return CodeKind::kLibrary;
}

std::string SourceFiles::label_of(const std::string& file) const {
    const auto cell = cells_.find(file);
    return cell == cells_.end() ? file : cell->second;
}

const std::vector<std::string>& SourceFiles::lines_of(const std::string& file) {
    const auto [entry, is_new] = lines_.try_emplace(label_of(file));
    if (is_new) {
        const std::string text = read_text(file);
        entry->second = split_redacted_lines(text);
        nestings_[entry->first] = nesting_of_lines(text);
    }
    return entry->second;
}

std::string_view SourceFiles::text_of(const SourceLine& at) {
    const std::vector<std::string>& lines = lines_of(at.file);
    return at.line >= 1 && at.line <= lines.size() ? std::string_view(lines[at.line - 1]) : "";
}

Frame SourceFiles::describe(SourceLine at, Interner& interner) {
    if (const auto file = generated_.find(at.file); file != generated_.end()) {
        if (const auto line = file->second.find(at.line); line != file->second.end()) at = line->second;
    }
    const CodeKind kind = kind_of(at.file, at.function);
    Frame frame{.file = interner.text(label_of(at.file)),
                .function = interner.text(at.function),
                .line = at.line,
                .kind = kind,
                .source = kind == CodeKind::kUser ? interner.intern_source_line(text_of(at)) : StringId{},
                .owner = kind == CodeKind::kUser ? StringId{} : interner.text(at.owner)};
    if (kind != CodeKind::kUser) return frame;
    if (const auto& nestings = nestings_[label_of(at.file)]; at.line >= 1 && at.line <= nestings.size()) {
        frame.nesting = nestings[at.line - 1].nesting;
        frame.loop_variable = interner.text(nestings[at.line - 1].loop_variable);
    }
    return frame;
}

}  // namespace tfmemprof
