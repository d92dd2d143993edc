#include "base/log.hpp"

#include <unistd.h>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace isomem {

void print_line(std::string_view sentence) {
    write_all(STDERR_FILENO, text("isomem: ", sentence, "\n"));
}

}  // namespace isomem
