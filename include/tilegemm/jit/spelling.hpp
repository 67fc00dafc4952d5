// The source text of a call's types. It is made of the library's own words, numbers, and names that are checked.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <tilegemm/core/status.hpp>
#include <tilegemm/matrix/any_view.hpp>

namespace tilegemm {
namespace jit {

/// A struct of your own, as source text: a function for map(), the state of a reduction, or a weight format.
struct Definition {
  std::string name;  ///< The struct's name: one identifier, in the global namespace.
  /// CUDA C++ that defines it. It sees the library as `tg`, and needs no `__device__`. If it is empty, the name is one
  /// of the library's, such as "Sum".
  std::string source = {};

  bool operator==(const Definition&) const = default;
};

}  // namespace jit

namespace detail {

struct Spelling {
  std::string text;
  std::vector<jit::Definition> definitions = {};  // What the text refers to.

  Spelling& operator+=(const char* words) { return text += words, *this; }
  Spelling& operator+=(int number) { return text += std::to_string(number), *this; }
  Spelling& operator+=(Type type) { return *this += "NumberedElement<", *this += static_cast<int>(type), *this += ">"; }
  Spelling& operator+=(Order order) {
    return *this += order == Order::row_major ? "tg::Order::row_major" : "tg::Order::col_major";
  }
  Spelling& operator+=(const Spelling& other) {
    text += other.text;
    for (const jit::Definition& definition : other.definitions) refer_to(definition);
    return *this;
  }
  Spelling& operator+=(const jit::Definition& definition) {
    refer_to(definition);
    return text += (definition.source.empty() ? "tg::" : "::") + definition.name, *this;
  }

 private:
  void refer_to(const jit::Definition& definition) {
    if (std::find(definitions.begin(), definitions.end(), definition) == definitions.end())
      definitions.push_back(definition);
  }
};

template <class... Parts>
Spelling spell(const Parts&... parts) {
  Spelling spelling;
  spelling.text.reserve(128);
  (spelling += ... += parts);
  return spelling;
}

inline Status check_definition(const jit::Definition& definition) {
  const std::string& name = definition.name;
  const char* const word_characters = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  if (name.find_first_not_of(word_characters) != std::string::npos || name.find_first_not_of("0123456789") != 0)
    return refuse(Code::invalid_value, "a definition's name is one identifier, and '", name, "' is not",
                  name.starts_with("tg::") ? "; leave out tg::" : "");
  if (const std::size_t at = definition.source.find('\0'); at != std::string::npos)
    return refuse(Code::invalid_value, "the source of ", name, " has a zero at byte ", at, "; save it as UTF-8");
  return {};
}

}  // namespace detail
}  // namespace tilegemm
