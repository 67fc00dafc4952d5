// Building this shows that the run-time compiler's headers and libraries are found.
#include <tilegemm/jit.hpp>

int main() { return tilegemm::detail::embedded_headers().empty() ? 1 : 0; }
