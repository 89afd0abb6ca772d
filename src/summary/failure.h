// Why a job did not run to its end.
#pragma once

#include "ledger/catalog.h"
#include "summary/members.h"

namespace tfmemprof {

struct Summary;

// The exception that ended the process.
struct ExceptionEntry {
    std::string type;
    OptionalText message;  // One line of it.
    TFMEMPROF_KEYS(type, message)
};

std::optional<ExceptionEntry> read_exception(const Catalog& catalog);

// Such as "exited with status 1 (ValueError: bad shape) after 3 steps". None unless the status is failed or killed.
OptionalText format_abnormal_exit(const Summary& summary);
// The same as a sentence about `subject`.
OptionalText format_failure(const Summary& summary, const std::string& subject = "The job");

}  // namespace tfmemprof
