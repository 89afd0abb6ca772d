#include "capture/sink.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "system/bus_errors.h"

namespace tfmemprof {
namespace {

// One span of a file.
class Mapping {
public:
    Mapping(const os::BusErrorGuard& guard, size_t number) : guard_(guard), number_(number) {}
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping() { unmap(); }

    bool holds(uint64_t offset) const { return memory_ != nullptr && offset - start_ < kSpanBytes; }
    char* at(uint64_t offset) const { return memory_ + (offset - start_); }

    void move_to(const File& file, uint64_t offset, bool is_written_soon) {
        unmap();
        start_ = offset / kSpanBytes * kSpanBytes;
        memory_ = os::map_shared(file.descriptor(), start_, kSpanBytes, is_written_soon);
        guard_.cover(number_, memory_);
    }

    void unmap() {
        guard_.cover(number_, nullptr);
        if (memory_ != nullptr) os::unmap(std::exchange(memory_, nullptr), kSpanBytes);
    }

private:
    const os::BusErrorGuard& guard_;
    size_t number_;
    char* memory_ = nullptr;
    uint64_t start_ = 0;
};

class MappedSink final : public Sink {
public:
    // Maps at once, so that a file system that refuses is found out before anything is written.
    MappedSink(const File& file, uint64_t start) : file_(file), end_(start) {
        map_span();
        guard_.watch_word(file.descriptor(), offsetof(FileHeader, id), file.id());
    }

    // Does not ask for the file's size, which makes NFS write the pages back.
    void flush() override {
        os::renew_bus_error_handler();
        if (guard_.has_faulted()) verify();
    }

    void verify() const override {
        file_.verify(end_);
        if (guard_.has_faulted()) os::throw_errno(ENOSPC);
    }

    char* keep_span_ahead(std::function<void(char*)> on_move) override {
        try {
            char* span = map_span_ahead(tail_start_ + kSpanBytes);
            on_move_ = std::move(on_move);
            return span;
        } catch (const std::system_error&) {
            return nullptr;  // The little room that there is goes to the segments.
        }
    }

protected:
    std::span<char> next_room() override {
        if (!tail_.holds(end_)) map_span();
        const uint64_t start = std::exchange(end_, (end_ / kSpanBytes * kSpanBytes) + kSpanBytes);
        return {tail_.at(start), end_ - start};
    }

    uint64_t* place_for_word(uint64_t offset) override {
        published_.move_to(file_, offset, false);
        return reinterpret_cast<uint64_t*>(published_.at(offset));
    }

private:
    void map_span() {
        // First, as reserving would make a truncated file long again.
        verify();
        tail_start_ = end_ / kSpanBytes * kSpanBytes;
        if (on_move_) {
            on_move_(map_span_ahead(tail_start_ + kSpanBytes));
            ahead_at(tail_start_).unmap();
        } else {
            os::reserve(file_.descriptor(), tail_start_, kSpanBytes);
        }
        // One fault for the span instead of one a page, each while other threads wait for the lock.
        tail_.move_to(file_, end_, true);
    }

    // Two take turns, as the old one is in use until the new one is.
    Mapping& ahead_at(uint64_t start) { return start / kSpanBytes % 2 == 0 ? even_ahead_ : odd_ahead_; }

    char* map_span_ahead(uint64_t start) {
        os::reserve(file_.descriptor(), start, kSpanBytes);
        ahead_at(start).move_to(file_, start, false);
        return ahead_at(start).at(start);
    }

    const File& file_;
    os::BusErrorGuard guard_{kSpanBytes};
    Mapping tail_{guard_, 0};
    Mapping published_{guard_, 1};
    Mapping even_ahead_{guard_, 2};
    Mapping odd_ahead_{guard_, 3};
    std::function<void(char*)> on_move_;
    uint64_t tail_start_ = 0;
    uint64_t end_;  // Of the room that was handed out.
};

class BufferedSink final : public Sink {
public:
    BufferedSink(const File& file, uint64_t start) : file_(file), end_(start) {}

    void verify() const override { file_.verify(end_); }

    void flush() override {
        verify();
        const std::string_view fresh =
            std::string_view(buffer_).substr(flushed_, buffer_.size() - room_left() - flushed_);
        file_.write(end_, fresh);
        end_ += fresh.size();
        flushed_ += fresh.size();
        if (word_offset_ != 0) file_.write(word_offset_, bytes_of(word_));
    }

protected:
    std::span<char> next_room() override {
        flush();
        flushed_ = 0;
        buffer_.resize(kBufferBytes);
        return buffer_;
    }

    uint64_t* place_for_word(uint64_t offset) override {
        flush();
        word_offset_ = offset;
        word_ = 0;
        return &word_;
    }

private:
    static constexpr size_t kBufferBytes = size_t{16} << 10U;

    const File& file_;
    std::string buffer_;
    size_t flushed_ = 0;
    uint64_t end_;
    uint64_t word_ = 0;
    uint64_t word_offset_ = 0;
};

}  // namespace

std::string_view Sink::fill_and_move_on(std::string_view bytes) {
    const size_t count = room_.size();
    std::copy_n(bytes.data(), count, room_.data());
    room_ = {};
    room_ = next_room();
    return bytes.substr(count);
}

std::unique_ptr<Sink> make_mapped_sink(const File& file, uint64_t start) {
    return std::make_unique<MappedSink>(file, start);
}

std::unique_ptr<Sink> make_buffered_sink(const File& file, uint64_t start) {
    return std::make_unique<BufferedSink>(file, start);
}

std::unique_ptr<Sink> make_sink(const File& file, uint64_t start) {
    try {
        return make_mapped_sink(file, start);
    } catch (const std::system_error&) {
        return make_buffered_sink(file, start);
    }
}

}  // namespace tfmemprof
