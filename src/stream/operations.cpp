#include "stream/operations.hpp"

#include "core/await.hpp"
#include "core/device/host_copy.hpp"
#include "core/resolve.hpp"

namespace isomem::stream {

void Operations::put(void* dest, const void* source, const Blocks& blocks, int pe,
                     const std::optional<PutSignal>& signal) {
    const int target = context_.pes().checked_pe_of(pe);
    if (signal)
        static_cast<void>(resolve_word(context_.runtime(), signal->word, signal->update, target));
    if (!blocks.is_empty()) {
        std::byte* const mapped =
            on_device(resolve_dest(context_.runtime(), dest, source, blocks, target));
        if (mapped == nullptr || !stream_.try_copy(mapped, source, blocks)) {
            return call([&context = context_, dest, source, blocks, pe, signal] {
                if (signal) context.fence(pe, signal->word);
                context.put(dest, source, blocks, pe, Returns::blocking, signal);
            });
        }
    }
    if (signal) this->signal(*signal, pe);
}

void Operations::get(void* dest, const void* source, const Blocks& blocks, int pe) {
    const int target = context_.pes().checked_pe_of(pe);
    if (blocks.is_empty()) return;
    const std::byte* const mapped =
        on_device(resolve_source(context_.runtime(), dest, source, blocks, target));
    if (mapped != nullptr && stream_.try_copy(dest, mapped, blocks)) return;
    call([&context = context_, dest, source, blocks, pe] {
        context.get(dest, source, blocks, pe, Returns::blocking);
    });
}

void Operations::signal(const PutSignal& signal, int pe) {
    std::byte* const mapped = on_device(resolve_word(context_.runtime(), signal.word, signal.update,
                                                     context_.pes().checked_pe_of(pe)));
    if (mapped != nullptr && stream_.try_update(mapped, signal.update)) return;
    call([&context = context_, signal, pe] {
        context.fence(pe, signal.word);
        context.atomic(signal.word, signal.update, nullptr, pe, Returns::deferred);
    });
}

void Operations::await(const void* word, const SignalCondition& condition) {
    Runtime& runtime = context_.runtime();
    require_comparison(condition.comparison);
    require_pointer(word, "sig_addr");
    require_aligned(word, condition.width);
    if (runtime.audit) runtime.audit->check(word, condition.width, "the word");
    if (const DeviceWindow* const heap = runtime.devices()->window_with(word)) {
        static_cast<void>(heap->resolve(word, condition.width));
        // Nor can a wait of the device's be timed, or shown.
        const bool is_watched = runtime.recorder || runtime.insight.timeout.count() != 0;
        if (!heap->is_gpu_shared && !is_watched && stream_.try_await(word, condition)) return;
    }
    call([&runtime, &context = context_, word, condition] {
        if (runtime.audit) context.settle_announced_sources();
        // A narrow word's value is known to fit.
        if (condition.width == sizeof(std::uint32_t)) {
            await_word(runtime, static_cast<const std::uint32_t*>(word), condition.comparison,
                       static_cast<std::uint32_t>(condition.value));
        } else {
            await_word(runtime, static_cast<const std::uint64_t*>(word), condition.comparison,
                       condition.value);
        }
    });
}

void Operations::quiet() {
    // On one node with every heap mapped, what a stream has done is complete.
    const Runtime& runtime = context_.runtime();
    const bool is_gpu = runtime.devices()->device().traits().kind != DeviceKind::host;
    if (is_gpu && !runtime.nodes.are_several() && runtime.devices()->staging() == nullptr) return;
    call([&context = context_] { context.quiet(); });
}

}  // namespace isomem::stream
