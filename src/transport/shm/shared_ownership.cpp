#include "transport/shm/shared_ownership.hpp"

#include <map>
#include <mutex>

#include "base/random.hpp"

namespace isomem {
namespace {

struct Directory {
    std::mutex mutex;
    std::map<std::uint64_t, const SharedOwnership::Owners*> by_token;
};

Directory& directory() {
    static auto* const only = new Directory;
    return *only;
}

}  // namespace

SharedOwnership::SharedOwnership(Owners own) : own_(std::move(own)), token_(random_word()) {
    const std::lock_guard lock(directory().mutex);
    directory().by_token[token_] = &own_;
}

SharedOwnership::~SharedOwnership() {
    const std::lock_guard lock(directory().mutex);
    directory().by_token.erase(token_);
}

bool SharedOwnership::join(std::uint64_t token) {
    const std::lock_guard lock(directory().mutex);
    const auto found = directory().by_token.find(token);
    if (found == directory().by_token.end()) return false;
    joined_.insert(joined_.end(), found->second->begin(), found->second->end());
    return true;
}

}  // namespace isomem
