#include "session/functions.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <mutex>

#include "session/post.hpp"

namespace isomem::session {
namespace {

constexpr std::string_view built_in_prefix = "isomem.";

Function query(int (*ask)(Post&)) {
    return [ask](Post& post, auto /*arguments*/) { return Value::of_integer(ask(post)); };
}

Value identity(Post& /*post*/, std::span<const Value> arguments) {
    if (arguments.size() != 1) fail(Fault::misuse, "it takes 1 argument, not ", arguments.size());
    return arguments.front();
}

/// Never destroyed, since workers may be running while the process exits.
class Table {
public:
    static Table& get() {
        static auto* const only = new Table;
        return *only;
    }

    void add(std::string_view name, Function function) {
        auto shared = std::make_shared<const Function>(std::move(function));
        const std::lock_guard lock(mutex_);
        functions_[std::string(name)] = std::move(shared);
    }

    std::shared_ptr<const Function> find(const std::string& name) {
        const std::lock_guard lock(mutex_);
        const auto found = functions_.find(name);
        return found != functions_.end() ? found->second : nullptr;
    }

private:
    Table() {
        add("isomem.nothing", [](Post& /*post*/, auto /*arguments*/) { return Value{}; });
        add("isomem.identity", identity);
        add("isomem.worker_id", query([](Post& post) { return post.worker(); }));
        add("isomem.worker_count", query([](Post& post) { return post.workers(); }));
        add("isomem.group_id", query([](Post& post) { return post.worker() / post.group_size(); }));
        add("isomem.device_index",
            query([](Post& post) { return post.world().devices().device().traits().index; }));
        constexpr auto unlock = [] { get().mutex_.unlock(); };
        pthread_atfork([] { get().mutex_.lock(); }, unlock, unlock);
    }

    std::mutex mutex_;
    std::map<std::string, std::shared_ptr<const Function>> functions_;
};

/// dlsym also searches the libraries that this one needs, where "sleep" is not what was meant.
void* own_function(void* library, const std::string& name) {
    void* const address = dlsym(library, name.c_str());
    Dl_info info{};
    void* home = nullptr;
    void* symbol = nullptr;
    link_map* wanted = nullptr;
    const bool is_own = address != nullptr &&
                        dladdr1(address, &info, &home, RTLD_DL_LINKMAP) != 0 &&
                        dlinfo(library, RTLD_DI_LINKMAP, &wanted) == 0 && home == wanted;
    const bool is_data = is_own && dladdr1(address, &info, &symbol, RTLD_DL_SYMENT) != 0 &&
                         symbol != nullptr &&
                         ELF64_ST_TYPE(static_cast<Elf64_Sym*>(symbol)->st_info) == STT_OBJECT;
    return is_own && !is_data ? address : nullptr;
}

}  // namespace

void register_function(std::string_view name, Function function) {
    if (name.empty() || name.starts_with(built_in_prefix)) {
        fail(Fault::misuse, "a function cannot be named ", Quoted{name},
             "; give a name that does not begin with ", Quoted{built_in_prefix});
    }
    Table::get().add(name, std::move(function));
}

void Functions::load(const std::string& path) {
    void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
        fail(Fault::misuse, dlerror(),
             path.find('/') == std::string::npos ? "; for a file in this folder, begin with ./"
                                                 : "");
    }
    libraries_.insert(libraries_.begin(), library);
    found_in_libraries_.clear();
}

std::shared_ptr<const Function> Functions::find(const std::string& name) {
    if (auto registered = Table::get().find(name)) return registered;
    if (const auto found = found_in_libraries_.find(name); found != found_in_libraries_.end())
        return found->second;
    for (void* const library : libraries_) {
        if (void* const address = own_function(library, name))
            return found_in_libraries_[name] = std::make_shared<const Function>(adapter_(address));
    }
    fail(Fault::misuse, "it has no function ", Quoted{name},
         "; register it in the worker's process before that serves, or load a library that exports "
         "it",
         name.find('.') == std::string::npos ? "" : "; name one of Python's as module:function");
}

}  // namespace isomem::session
