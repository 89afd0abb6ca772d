// The redactor, and the environment and arguments that tell it this process's credentials.

#include "redaction/redaction.h"

#include "bindings/bindings.h"
#include "ledger/fields.h"

#if defined(__APPLE__)
#include <crt_externs.h>
#endif

namespace tfmemprof {
namespace {

char** get_environment_entries() {
#if defined(__APPLE__)
    return *_NSGetEnviron();
#elif defined(_WIN32)
    return _environ;
#else
    return environ;
#endif
}

// Redacting the command remembers the values of its credential options.
void remember_arguments() {
    std::vector<std::string> arguments;
    if (PyObject* original = PySys_GetObject("orig_argv");
        original != nullptr && nb::try_cast(nb::handle(original), arguments))
        format_command(arguments);
}

}  // namespace

EnvironmentScan::EnvironmentScan() {
    // setenv() stores a new pointer for each new value, so equal pointers mean an unchanged environment.
    static uint64_t scanned_fingerprint = 0;
    char** const entries = get_environment_entries();
    if (entries == nullptr) return;
    uint64_t fingerprint = 0;
    for (char** entry = entries; *entry != nullptr; ++entry)
        fingerprint = mix(fingerprint, reinterpret_cast<uintptr_t>(*entry));
    if (std::exchange(scanned_fingerprint, fingerprint) == fingerprint) return;
    for (char** entry = entries; *entry != nullptr; ++entry) remember_environment_entry(*entry);
}

void bind_redaction(nb::module_& module) {
    const EnvironmentScan initial_scan;
    remember_arguments();
    const auto bind_syntax = [&](const char* name, Syntax syntax) {
        module.def(name, [syntax](const std::string& text) { return redact(text, syntax); }, kScansEnvironment);
    };
    module.attr("REDACTED") = std::string(kRedacted);
    bind_syntax("redact_text", Syntax::kText);
    bind_syntax("redact_python", Syntax::kPython);
    bind_syntax("redact_command", Syntax::kCommand);
    module.def("format_command", format_command, "arguments"_a, kScansEnvironment);
    module.def("find_credential_lines", [](const std::string& source) { return find_credential_lines(source); });
    module.def(
        "matches_stored_line",
        [](const std::string& stored, const std::string& current) { return matches_stored_line(stored, current); },
        "stored"_a, "current"_a);
}

}  // namespace tfmemprof
