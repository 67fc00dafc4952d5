// Fits the cost model to the timings that survey.cu wrote.
#include <iostream>

#include "fit_correction.hpp"
#include "fit_rates.hpp"

constexpr const char* usage = R"(usage: tilegemm-fit rates|correction HEADER TIMINGS...

Fits a part of the cost model to files from tilegemm-survey. It prints HEADER with the new numbers, and says on stderr
how well they choose.
  rates        The named terms' rates, in include/tilegemm/select/rates.hpp. It starts from those it was compiled with.
  correction   What those terms miss, in include/tilegemm/select/correction_units.hpp. Compile with the new rates first.
)";

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.size() < 3 || (arguments[0] != "rates" && arguments[0] != "correction")) {
    std::cerr << usage;
    return 2;
  }
  const auto refit = arguments[0] == "rates" ? bench::rates::refit : bench::correction::refit;
  std::cout << refit(arguments[1], bench::Survey(std::span(arguments).subspan(2)));
} catch (const std::exception& error) {
  std::cerr << "tilegemm-fit: " << error.what() << '\n';
  return 1;
}
