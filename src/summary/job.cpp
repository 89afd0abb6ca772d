#include "summary/job.h"

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "analysis/statistics.h"
#include "capture/reader.h"
#include "diagnosis/words.h"
#include "system/files.h"

namespace tfmemprof {

// The opening state of a capture comes all at one time.
class OwnTensors final : public Observer {
public:
    void watch(Ledger& ledger) {
        ledger_ = &ledger;
        opening_.reset();
        bytes = 0;
        ledger.add_observer(this);
    }
    void on_allocate(const Block& block) override {
        if (!opening_) opening_ = ledger_->now();
        if (ledger_->now() > *opening_ && !ledger_->catalog().is_heap(block.allocator)) bytes += block.requested;
    }

    Bytes bytes = 0;

private:
    const Ledger* ledger_ = nullptr;
    std::optional<Micros> opening_;
};

namespace {

using Peers = std::vector<WorkerEntry*>;

// The lowest comes first.
std::pair<Verdict, Bytes> urgency_of(const FindingEntry& finding) {
    return {finding.verdict, ~finding.bytes};
}

// One process's summary. A fork begins with all of its parent's memory, of which it has nothing new to say.
struct Member {
    Summary summary;
    Bytes own_peak = 0;  // Of tensors. 0 if it made none.
};

Member member_of(const Recording& recording, const OwnTensors& own) {
    Member member{.summary = summarize(recording)};
    member.own_peak = member.summary.devices.empty() ? 0 : member.summary.devices[0].peak_bytes;
    if (recording.catalog.property("forked").empty()) return member;
    const std::vector<Bytes>& resident = member.summary.process.timeline.rss_bytes;
    const Bytes gained = resident.empty() ? 0 : std::ranges::max(resident) - resident.front();
    std::erase_if(member.summary.findings, [&](const FindingEntry& finding) {
        return finding.verdict == Verdict::kPeak && std::max(gained, own.bytes) * 2 <= finding.bytes;
    });
    if (!recording.catalog.is_sampled()) member.own_peak = std::min(member.own_peak, own.bytes);
    return member;
}

Member read_member(const std::string& path) {
    OwnTensors own;
    return member_of(read_capture(path, [&](Ledger& ledger) { own.watch(ledger); }), own);
}

using ReadMember = std::function<Member(const std::string&)>;
using Rank = std::tuple<std::pair<Verdict, Bytes>, bool, Bytes>;

// A child's failure may be the program's plan, so by itself it puts no child before the process that trains.
Rank rank_of(const WorkerEntry& worker, Bytes own_peak) {
    const bool is_serious = !worker.findings.empty() && worker.findings[0].verdict != Verdict::kNote;
    return {is_serious ? urgency_of(worker.findings[0]) : std::pair(Verdict::kNote, Bytes{0}),
            own_peak == 0 || worker.status == Status::kCompleted || (worker.is_child && !worker.worker), ~own_peak};
}

WorkerEntry worker_entry(const std::string& path, const Summary& summary) {
    std::string stem =
        path.substr(path.find_last_of({'/', static_cast<char>(std::filesystem::path::preferred_separator)}) + 1);
    if (stem.ends_with(".tfmem")) stem.resize(stem.rfind('.'));
    WorkerEntry worker{.status = summary.status,
                       .exit_code = summary.exit_code,
                       .signal = summary.signal,
                       .host = summary.host,
                       .job = summary.job,
                       .worker = summary.worker,
                       .steps = summary.steps,
                       .duration_seconds = summary.duration_seconds,
                       .name = summary.worker.value_or(summary.parent ? stem.substr(stem.rfind('.') + 1) : stem),
                       .capture = path,
                       .is_child = summary.parent.has_value(),
                       .findings = summary.findings,
                       .peak_bytes = summary.devices.empty() ? 0 : summary.devices[0].peak_bytes,
                       .peak_rss_bytes = summary.process.peak_rss_bytes};
    for (FindingEntry& finding : worker.findings) finding.worker = worker.name;
    return worker;
}

OptionalText mark_outlier(Peers peers) {
    std::erase_if(peers, [](const WorkerEntry* worker) { return worker->peak_bytes == 0; });
    for (const bool by_tensors : {true, false}) {
        const std::vector<double> sizes = each_of(peers, [&](const WorkerEntry* worker) {
            return static_cast<double>(by_tensors ? worker->peak_bytes : worker->peak_rss_bytes.value_or(0));
        });
        const auto at = outlier(sizes, 0.2, 16 * kMiB);
        if (!at) continue;
        peers[*at]->is_outlier = true;
        return peers[*at]->name + " is the outlier, with a peak of " + words::size(sizes[*at]) +
               (by_tensors ? " (tensors)" : " (RSS)");
    }
    return std::nullopt;
}

// `expected` is the names of the job's workers, with commas between them.
void add_remarks(const Peers& peers, const std::string& expected, std::vector<std::string>& remarks) {
    if (const OptionalText remark = mark_outlier(peers)) remarks.push_back(*remark);
    std::vector<std::string> died;
    std::vector<std::string> twice;
    std::map<std::string, int> captures;
    for (const WorkerEntry* peer : peers) {
        // A program may well end its own children with a signal.
        const bool was_killed = peer->status == Status::kKilled && (!peer->is_child || peer->worker);
        if (peer->status == Status::kFailed || was_killed) died.push_back(peer->name);
        if (!peer->worker) continue;
        int& count = captures[peer->name];
        if (!peer->is_child && ++count == 2) twice.push_back(peer->name);
    }
    std::vector<std::string> missing;
    std::istringstream names(expected);
    for (std::string name; std::getline(names, name, ',');) {
        if (!captures.contains(name)) missing.push_back(name);
    }
    if (!died.empty()) remarks.push_back(words::listed(died) + " died");
    if (!missing.empty()) remarks.push_back("no capture of " + words::listed(missing) + ": missing");
    if (!twice.empty())
        remarks.push_back("several captures of " + words::listed(twice) +
                          ": the job was restarted, or these are different jobs");
}

void compare_workers(JobSummary& job, const std::map<OptionalText, std::string>& expected) {
    std::ranges::stable_sort(job.workers, {}, [](const WorkerEntry& worker) {
        return std::tuple(worker.job, worker.name.size(), worker.name);
    });
    std::map<OptionalText, Peers> jobs;
    std::set<OptionalText> launched;
    job.findings.clear();
    for (WorkerEntry& worker : job.workers) {
        jobs[worker.job].push_back(&worker);
        // A launcher's children may form a cluster, which is still that launcher's job.
        if (!worker.is_child) launched.insert(worker.job);
        job.findings.insert(job.findings.end(), worker.findings.begin(), worker.findings.end());
    }
    std::ranges::stable_sort(job.findings, {}, urgency_of);
    if (launched.size() > 1)
        job.remarks.push_back("these captures are of " + words::number(jobs.size()) +
                              " different jobs; workers are compared within each");
    for (const auto& [name, peers] : jobs) add_remarks(peers, expected.at(name), job.remarks);
}

class JobReader {
public:
    // Without a row, only its warnings count.
    void add(const std::string& path, Member member, bool has_row = true) {
        Summary& summary = member.summary;
        for (const std::string& warning : summary.warnings)
            problems_.push_back(has_row ? path + ": " + warning : warning);
        if (!has_row) return;
        job_.workers.push_back(worker_entry(path, summary));
        verdict.add_process(job_.workers.back().name, summary.simulation);
        // A program may end its own children, so their exit status is not the job's.
        if (!worker_failure_ && (!summary.parent || summary.worker))
            worker_failure_ = format_failure(summary, "Worker " + job_.workers.back().name);
        std::string& expected = expected_[summary.job];
        if (summary.peers && summary.peers->size() > expected.size()) expected = *summary.peers;
        are_all_judged_ = are_all_judged_ && (summary.verdicts.leak || summary.devices.empty());
        const Rank rank = rank_of(job_.workers.back(), member.own_peak);
        if (job_.workers.size() > 1 && rank >= worst_) return;
        worst_ = rank;
        show(path, std::move(summary));
        job_.shown_worker = job_.workers.back().name;
    }

    void show(const std::string& path, Summary summary) {
        static_cast<Summary&>(job_) = std::move(summary);
        job_.shown_capture = path;
    }

    std::optional<Member> read(const std::string& path, const ReadMember& read_one = read_member) {
        try {
            if (!is_capture(path) && !path.ends_with(".tfmem"))
                throw CaptureError(path + " is not a capture, and was skipped");
            return read_one(path);
        } catch (const CaptureError& error) {
            problems_.emplace_back(error.what());
            return std::nullopt;
        }
    }

    JobSummary finish() {
        compare_workers(job_, expected_);
        job_.warnings = std::move(problems_);
        job_.failure = worker_failure_;
        job_.verdicts = verdicts_of(job_.findings, are_all_judged_ && job_.verdicts.leak && !job_.failure);
        if (job_.failure) job_.all_clear.reset();
        if (job_.all_clear && !job_.verdicts.leak) job_.all_clear = "Nothing found in what could be judged.";
        return std::move(job_);
    }

    JobVerdict verdict;

private:
    JobSummary job_;
    std::vector<std::string> problems_;
    std::map<OptionalText, std::string> expected_;
    OptionalText worker_failure_;  // Of the first worker that failed.
    Rank worst_;
    bool are_all_judged_ = true;
};

JobSummary family_of(const std::string& first, const std::vector<std::string>& others, const ReadMember& read_one) {
    const Member leader = read_one(first);
    const Summary& head = leader.summary;
    // The capture of a command is empty until the command has ended.
    const OptionalText run = head.run ? head.run : head.job;
    JobReader reader;
    reader.show(first, head);
    reader.add(first, leader, head.has_memory());
    for (const std::string& path : others) {
        std::optional<Member> member = reader.read(path, read_one);
        if (!member || (run && member->summary.parent != run && member->summary.job != head.job)) continue;
        const bool has_memory = member->summary.has_memory();
        reader.add(path, std::move(*member), has_memory);
    }
    JobSummary job = reader.finish();
    job.is_family = true;
    reader.verdict.apply(job.simulation, head.status == Status::kCompleted);
    job.status = head.status;
    job.exit_code = head.exit_code;
    job.signal = head.signal;
    job.duration_seconds = std::max(job.duration_seconds, head.duration_seconds);
    if (head.command) job.command = head.command;
    if (head.exception) job.exception = head.exception;
    if (head.failure) {
        job.failure = format_failure(job);
        job.verdicts = verdicts_of(job.findings, false);
        job.all_clear.reset();
    }
    return job;
}

}  // namespace

JobSummary summarize_job(const std::vector<std::string>& paths) {
    JobReader reader;
    for (const std::string& path : paths) {
        if (std::optional<Member> member = reader.read(path)) reader.add(path, std::move(*member));
    }
    return reader.finish();
}

JobSummary summarize_family(const std::string& first, const std::vector<std::string>& others) {
    return family_of(first, others, read_member);
}

struct JobFollower::Process {
    explicit Process(const std::string& path) : capture(path, [this](Ledger& ledger) { own.watch(ledger); }) {}

    OwnTensors own;
    CaptureFollower capture;
};

JobSummary JobFollower::summarize(const std::string& first, const std::vector<std::string>& others) {
    std::map<std::string, std::shared_ptr<Process>> running;
    const auto read_one = [&](const std::string& path) {
        const auto process = running_.contains(path) ? running_[path] : std::make_shared<Process>(path);
        const Recording recording = process->capture.read();
        if (recording.status == Status::kRunning) running[path] = process;
        return member_of(recording, process->own);
    };
    JobSummary job;
    if (others.empty()) {
        static_cast<Summary&>(job) = read_one(first).summary;
    } else {
        job = family_of(first, others, read_one);
    }
    running_ = std::move(running);
    return job;
}

PartInJob part_in_job(const std::string& child, const std::string& run) {
    const auto [summary, own_peak] = read_member(child);
    if (summary.parent && summary.parent != run) return PartInJob::kStranger;
    const auto is_serious = [](const FindingEntry& finding) { return finding.verdict != Verdict::kNote; };
    const bool matters = own_peak > 0 || std::ranges::any_of(summary.findings, is_serious) || summary.worker ||
                         (summary.exception && summary.status == Status::kFailed) || summary.status == Status::kRunning;
    return matters ? PartInJob::kWorker : PartInJob::kBystander;
}

}  // namespace tfmemprof
