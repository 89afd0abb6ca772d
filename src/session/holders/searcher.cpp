#include "session/holders/searcher.h"

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>

#include "probe/python/exit_callbacks.h"
#include "probe/python/internals.h"
#include "session/holders/holder_log.h"
#include "session/holders/search.h"
#include "session/holders/tapes.h"
#include "session/state.h"
#include "system/process.h"

namespace tfmemprof {
namespace {

using SteadyClock = std::chrono::steady_clock;

// Searching takes at most a second, plus one part in so many of the run.
constexpr int kRestPerSearchTime = 50;
constexpr uint64_t kFewestGradients = 8;
constexpr int kMostWaitsForCollector = 100;

struct Searcher {
    // The GIL guards these two.
    SearchSetup setup;
    Tapes tapes;

    std::atomic<bool> is_on = false;
    // The process in which the thread runs, or 0. A forked child inherits this, but not the thread.
    std::atomic<int> running_in = 0;
    std::atomic<SteadyClock::time_point> not_before = SteadyClock::now() - std::chrono::seconds(kRestPerSearchTime);
    std::atomic<uint64_t> gradients = 0;
    std::atomic<uint64_t> gradients_at_search = 0;

    // Whether they pin anything, only a search can tell.
    bool has_many_new_gradients() const { return gradients >= std::max(kFewestGradients, 2 * gradients_at_search); }
};

// Never destroyed, like the recorder.
Searcher& searcher() {
    static auto* const instance = new Searcher();
    return *instance;
}

struct FinishedSearch {
    std::vector<Suspect> suspects;
    SearchResult result;
};

// Needs the GIL. None if there was nothing to search for.
std::optional<FinishedSearch> search_for_suspects(bool is_last) {
    Recorder& recorder = Recorder::instance();
    Searcher& state = searcher();
    FinishedSearch search{.suspects = recorder.with_lock([&](LockedState& locked) {
        return session(locked).suspects.take(locked.ledger, is_last);
    })};
    if (search.suspects.empty() && !state.has_many_new_gradients()) return std::nullopt;
    state.gradients_at_search = state.gradients.load();
    // In CPU time, or a busy machine would get fewer searches.
    const auto start = os::thread_cpu_time();
    recorder.set_searching(true);
    try {
        if (std::ranges::any_of(search.suspects, &Suspect::is_growing))
            state.tapes.report_those_from_before(std::ranges::max(search.suspects, {}, &Suspect::since).since);
        search.result = search_holders(state.setup, search.suspects, !is_last);
    } catch (const std::bad_alloc&) {
        search.result = {.gave_up_because = "there was no memory for the search"};
        search.result.holders.resize(search.suspects.size());
    }
    recorder.set_searching(false);
    state.not_before = state.not_before.load() + (os::thread_cpu_time() - start) * kRestPerSearchTime;
    return search;
}

// Whether the holders that are logged from now on have exact, current counts. Those logged earlier never do.
void set_counts_exact(bool are_exact) {
    Recorder::instance().record([&](LockedState& locked) {
        locked.interner.set_property(kExactCountsFromProperty, are_exact ? std::to_string(locked.ledger.now()) : "");
    });
}

// Should Python end without `stop_holder_searches`, it unwinds this thread from where it waits for the GIL. So no
// destructor and no handler is in force at those points.
void search_on_own_thread() {
    Recorder& recorder = Recorder::instance();
    Searcher& state = searcher();
    const PyGILState_STATE gil = PyGILState_Ensure();
    for (int waits = 0; state.is_on && python::is_collecting() && waits < kMostWaitsForCollector; ++waits) {
        PyThreadState* thread = PyEval_SaveThread();
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        PyEval_RestoreThread(thread);
    }
    std::optional<FinishedSearch> search;
    if (state.is_on) recorder.guard([&] { search = search_for_suspects(false); });
    PyGILState_Release(gil);
    if (search) {
        recorder.guard([&] {
            set_counts_exact(false);
            log_search(search->suspects, search->result);
        });
    }
    state.running_in = 0;
}

void wait_for_own_thread() {
    const auto is_running = [] { return searcher().running_in == os::process_id(); };
    if (!is_running()) return;
    PyThreadState* thread = PyGILState_Check() != 0 ? PyEval_SaveThread() : nullptr;
    while (is_running()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (thread != nullptr) PyEval_RestoreThread(thread);
}

PyTypeObject* kept_type(PyObject* type) {
    return reinterpret_cast<PyTypeObject*>(Py_NewRef(type));
}

}  // namespace

void search_holders_if_due(SearchNeed need) {
    Searcher& state = searcher();
    if (state.has_many_new_gradients()) need = SearchNeed::kNew;
    if (!state.is_on || need == SearchNeed::kNone) return;
    // Retries leave half of the first second for what is new.
    const auto reserve = std::chrono::seconds(need == SearchNeed::kRetry ? kRestPerSearchTime / 2 : 0);
    if (SteadyClock::now() < state.not_before.load() + reserve ||
        state.running_in.exchange(os::process_id()) == os::process_id())
        return;
    try {
        // Once more, now that whoever stops us would wait.
        if (state.is_on && Py_IsInitialized() != 0) return os::start_quiet_thread(search_on_own_thread).detach();
    } catch (const std::system_error&) {
        note_capability_off(Capability::kHolders, "no thread could be started for the search");
    }
    state.running_in = 0;
}

void stop_holder_searches() {
    searcher().is_on = false;
    wait_for_own_thread();
}

void search_for_tensors(PyObject* tensor_type, PyObject* function_graph_type) {
    searcher().setup.tensor = kept_type(tensor_type);
    searcher().setup.function_graph = kept_type(function_graph_type);
}

void start_holder_searches(PyObject* array_type) {
    Searcher& state = searcher();
    state.setup.array = kept_type(array_type);
    python::locate_collector();
    state.is_on = true;
    note_capability_on(Capability::kHolders);
}

void watch_exit_callbacks(PyObject* marker) {
    python::locate_exit_callbacks(marker);
}

void watch_registry(ObservationKind kind, PyObject* owner, const std::string& attribute) {
    const Registry former =
        std::exchange(searcher().setup.registries[attribute], {.kind = kind, .owner = Py_NewRef(owner)});
    Py_XDECREF(former.owner);
}

void note_custom_gradient() {
    ++searcher().gradients;
}

void note_new_tape(PyObject* tape) {
    searcher().tapes.note_new(tape);
}

void note_tape_entry(PyObject* tape) {
    searcher().tapes.note_entry(tape);
}

void update_holders() {
    if (!searcher().is_on) return;
    // Or its older counts might be entered after ours.
    wait_for_own_thread();
    Recorder::instance().guard([] {
        const auto search = search_for_suspects(true);
        set_counts_exact(search && search->result.gave_up_because.empty() && !search->result.has_partial_counts);
        if (search) log_search(search->suspects, search->result);
    });
}

void update_holders_if_affordable() {
    if (SteadyClock::now() >= searcher().not_before.load()) return update_holders();
    set_counts_exact(false);
}

SearchResult find_holder(Bytes size, uint64_t count) {
    return search_holders(searcher().setup, {Suspect{.bytes = size * count, .sizes = {size}}}, true);
}

}  // namespace tfmemprof
