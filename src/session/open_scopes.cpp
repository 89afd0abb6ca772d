#include "session/open_scopes.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace tfmemprof {

StringId OpenScopes::name(std::string_view text) {
    const uint64_t key = mix(0, text.substr(0, kMaxNameBytes));
    if (const auto known = names_.find(key); known != names_.end()) return known->second;
    if (names_.size() == kMaxNames || interner_.is_frugal()) return interner_.text("(more names)", true);
    return names_[key] = interner_.text(redact(text, Syntax::kText).substr(0, kMaxNameBytes));
}

uint64_t OpenScopes::open(StringId name, std::string metadata, uint64_t owner) {
    const std::thread::id thread = std::this_thread::get_id();
    const bool is_outermost =
        std::none_of(open_.rbegin(), open_.rend(), [&](const Open& open) { return open.thread == thread; });
    open_.push_back({.scope = ++scopes_, .name = name, .thread = thread, .is_outermost = is_outermost});
    if (!metadata.empty()) metadata = redact(metadata, Syntax::kPython);
    ledger_.apply(ScopeOpened{.scope = scopes_, .name = name, .metadata = std::move(metadata), .owner = owner});
    return scopes_;
}

void OpenScopes::close(uint64_t scope) {
    const auto found =
        std::find_if(open_.rbegin(), open_.rend(), [&](const Open& open) { return open.scope == scope; });
    if (found == open_.rend()) return;
    const Open closed = *found;
    open_.erase(std::next(found).base());
    ledger_.apply(ScopeClosed{.scope = scope});
    if (closed.is_outermost) ledger_.apply(Steps{.kind = StepKind::kScope, .name = closed.name, .count = 1});
}

}  // namespace tfmemprof
