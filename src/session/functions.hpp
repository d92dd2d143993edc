// The functions that a worker can be asked to call.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "session/value.hpp"

namespace isomem::session {

class Post;

/// It fails by an exception.
using Function = std::function<Value(Post& post, std::span<const Value> arguments)>;

/// For all workers in this process. It replaces one of that name.
void register_function(std::string_view name, Function function);

/// One worker's view: the built-in functions, those that are registered, and then its libraries.
class Functions {
public:
    /// Makes a function of the address of one in C.
    using Adapter = Function (*)(void* address);

    explicit Functions(Adapter adapter) : adapter_(adapter) {}

    void load(const std::string& path);

    /// Fails if there is none.
    [[nodiscard]] std::shared_ptr<const Function> find(const std::string& name);

private:
    Adapter adapter_;
    std::vector<void*> libraries_;  // never closed, since values and threads may use their code
    std::map<std::string, std::shared_ptr<const Function>> found_in_libraries_;
};

}  // namespace isomem::session
