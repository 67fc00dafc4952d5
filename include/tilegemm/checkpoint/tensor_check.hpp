// Refuses a checkpoint's tensor that does not fit the weights, naming it as the checkpoint does.
#pragma once

#include <initializer_list>
#include <span>

#include <tilegemm/checkpoint/tensor.hpp>
#include <tilegemm/problem/check_memory.hpp>

namespace tilegemm::detail {

struct TensorCheck {
  struct Shape {
    std::int64_t rows, cols;
  };

  std::int64_t k, n, count;  // The weights, as the checkpoint holds them.
  int format_group;
  std::span<const Argument> written;
  cudaStream_t stream;

  // The tensor must have one of these types, and one of these shapes.
  Status tensor(const char* name, const CheckpointTensor& given, std::initializer_list<Type> types,
                std::initializer_list<Shape> shapes) const {
    const AnyView& view = given.view;
    if (!is_given(given)) return refuse(Code::invalid_pointer, name, " is missing");
    std::string wanted;
    bool fits = false;
    for (const Type type : types) {
      fits |= view.type == type && view.order == Order::row_major;
      wanted += text(wanted.empty() ? "" : " or ", facts_of(type).name);
    }
    if (!fits) return refuse(Code::unsupported, name, " is a ", type_name_of(view), " and must be row-major ", wanted);
    wanted.clear(), fits = false;
    for (const Shape shape : shapes) {
      fits |= view.rows == shape.rows && view.cols == shape.cols;
      if (const std::string size = text(" ", shape.rows, " x ", shape.cols, " "); wanted.find(size) == wanted.npos)
        wanted += text(wanted.empty() ? "" : "or", size);
    }
    if (!fits)
      return refuse(Code::invalid_shape, name, " is ", view.rows, " x ", view.cols, " and must be", wanted,
                    "for K = ", k, " and N = ", n);
    if (given.count != count)
      return refuse(Code::invalid_shape, name, " is a batch of ", given.count, " and the weights of ", count);
    TILEGEMM_TRY(check_alone({name, given}, stream));
    return check_apart(name, footprints(given), written);
  }

  Status scales(const char* name, const CheckpointTensor& given, std::initializer_list<Shape> shapes) const {
    return tensor(name, given, {Type::f16, Type::bf16, Type::f32}, shapes);
  }

  // The format's groups must each lie within one of the checkpoint's. A size of -1 stands for all of K.
  Status group_size(int size) const {
    if (size == -1 || size >= k || (size > 0 && size % format_group == 0)) return {};
    return refuse(Code::invalid_value, "group_size is ", size, " and must be -1 or a multiple of the format's group, ",
                  format_group);
  }
  std::int64_t groups(int size) const { return size == -1 ? 1 : ceil_div(k, size); }

  // Act-order scatters a group's weights over K, which only this tensor shows.
  Status group_index(const char* name, std::span<const int> index, int size) const {
    if (std::ssize(index) != count * k)
      return refuse(Code::invalid_shape, name, " has ", index.size(), " elements and must have ", count * k);
    bool is_on_device = false;
    TILEGEMM_TRY(arch::is_device_only(is_on_device, index.data()));
    if (is_on_device) return refuse(Code::invalid_pointer, name, " must be in host memory, where it can be checked");
    for (std::int64_t i = 0; i < count * k; ++i)
      if (const std::int64_t group = size == -1 ? 0 : i % k / size; index[i] != group)
        return refuse(Code::unsupported, name, "[", i, "] is ", index[i], " and not ", group,
                      "; weights with act-order (desc_act) are not supported");
    return {};
  }
};

// The group of weight `k`. As an unsigned number, a size of -1 is larger than any K.
TILEGEMM_DEVICE int group_of(int k, int group_size) {
  return static_cast<int>(static_cast<unsigned>(k) / static_cast<unsigned>(group_size));
}

}  // namespace tilegemm::detail
