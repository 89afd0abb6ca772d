#include "summary/failure.h"

#include <algorithm>
#include <csignal>

#include "diagnosis/words.h"
#include "summary/summary.h"

namespace tfmemprof {
namespace {

std::string format_signal(int number) {
    switch (number) {
        case SIGABRT: return "SIGABRT";
        case SIGFPE: return "SIGFPE";
        case SIGILL: return "SIGILL";
        case SIGINT: return "SIGINT";
        case SIGSEGV: return "SIGSEGV";
        case SIGTERM: return "SIGTERM";
#ifndef _WIN32
        case SIGALRM: return "SIGALRM";
        case SIGBUS: return "SIGBUS";
        case SIGHUP: return "SIGHUP";
        case SIGKILL: return "SIGKILL";
        case SIGPIPE: return "SIGPIPE";
        case SIGQUIT: return "SIGQUIT";
        case SIGSYS: return "SIGSYS";
        case SIGTRAP: return "SIGTRAP";
        case SIGUSR1: return "SIGUSR1";
        case SIGUSR2: return "SIGUSR2";
        case SIGXCPU: return "SIGXCPU";
        case SIGXFSZ: return "SIGXFSZ";
#endif
        default: return "signal " + std::to_string(number);
    }
}

std::string format_exit_status(const Summary& summary) {
    if (summary.exit_code) return "exited with status " + std::to_string(*summary.exit_code);
    return summary.signal ? "was killed by " + format_signal(*summary.signal) : "ended with no recorded exit status";
}

// A function's call is counted when it begins, and a phase counts only calls that returned.
uint64_t count_completed_steps(const Summary& summary) {
    if (!summary.steps || summary.steps->count == 0) return 0;
    const uint64_t count = summary.steps->count;
    const auto has_all = [&](const PhaseEntry& phase) { return phase.steps >= count; };
    return summary.steps->kind != "function" || std::ranges::any_of(summary.phases_seen, has_all) ? count : count - 1;
}

std::string format_progress(const Summary& summary) {
    if (const uint64_t count = count_completed_steps(summary)) return "after " + words::counted(count, "step");
    return summary.devices.empty() ? "before any step ran" : "before any step completed";
}

}  // namespace

std::optional<ExceptionEntry> read_exception(const Catalog& catalog) {
    const OptionalText type = unless_empty(catalog.property("exception_type"));
    if (!type) return std::nullopt;
    return ExceptionEntry{.type = *type, .message = unless_empty(catalog.property("exception_message"))};
}

OptionalText format_abnormal_exit(const Summary& summary) {
    if (summary.status != Status::kFailed && summary.status != Status::kKilled) return std::nullopt;
    std::string text = format_exit_status(summary);
    if (const auto& exception = summary.exception)
        text += " (" + exception->type + (exception->message ? ": " + *exception->message : "") + ")";
    return text + " " + format_progress(summary);
}

OptionalText format_failure(const Summary& summary, const std::string& subject) {
    const OptionalText predicate = format_abnormal_exit(summary);
    return predicate ? OptionalText(subject + " " + *predicate + ".") : std::nullopt;
}

}  // namespace tfmemprof
