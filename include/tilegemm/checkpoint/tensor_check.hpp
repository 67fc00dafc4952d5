// Refuses a checkpoint's tensor that does not fit the weights, naming it as the checkpoint does.
#pragma once

#include <initializer_list>
#include <span>

#include <tilegemm/checkpoint/all.hpp>
#include <tilegemm/problem/check_memory.hpp>

namespace tilegemm::detail {

struct TensorCheck {
  struct Shape {
    std::int64_t rows, cols;
  };

  std::int64_t k, n, count;  // The weights, as the checkpoint holds them.
  FormatFacts format;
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
    if (size == -1 || size >= k || (size > 0 && size % format.group == 0)) return {};
    return refuse(Code::invalid_value, "group_size is ", size, " and must be -1 or a multiple of the format's group, ",
                  format.group);
  }
  std::int64_t groups(int size) const { return size == -1 ? 1 : ceil_div(k, size); }

  // How many ints hold this many codes.
  std::int64_t words(std::int64_t codes) const { return ceil_div(codes, 32 / format.bits); }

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

// A user's own struct is not checked.
template <class Tensors>
Status check_tensors(const TensorCheck& /*check*/, const Tensors& /*given*/) {
  return {};
}

inline Status check_tensors(const TensorCheck& check, const GptqTensors& given) {
  if (given.version != 1 && given.version != 2)
    return refuse(Code::invalid_value, "version is ", given.version, R"( and must be 1 for "gptq" or 2 for "gptq_v2")");
  TILEGEMM_TRY(check.group_size(given.group_size));
  const std::int64_t groups = check.groups(given.group_size);
  TILEGEMM_TRY(check.tensor("qweight", given.qweight, {Type::s32}, {{check.words(check.k), check.n}}));
  TILEGEMM_TRY(check.tensor("qzeros", given.qzeros, {Type::s32}, {{groups, check.words(check.n)}}));
  TILEGEMM_TRY(check.scales("scales", given.scales, {{groups, check.n}}));
  return check.group_index("g_idx", given.g_idx, given.group_size);
}

inline Status check_tensors(const TensorCheck& check, const AwqTensors& given) {
  TILEGEMM_TRY(check.group_size(given.group_size));
  const std::int64_t groups = check.groups(given.group_size);
  TILEGEMM_TRY(check.tensor("qweight", given.qweight, {Type::s32}, {{check.k, check.words(check.n)}}));
  TILEGEMM_TRY(check.tensor("qzeros", given.qzeros, {Type::s32}, {{groups, check.words(check.n)}}));
  return check.scales("scales", given.scales, {{groups, check.n}});
}

template <class Tensors>
Status check_groups(const TensorCheck& check, const Tensors& given) {
  TILEGEMM_TRY(check.group_size(given.group_size));
  const TensorCheck::Shape grouped{check.n, check.groups(given.group_size)};
  TILEGEMM_TRY(
      check.scales("weight_scale", given.weight_scale, {grouped, {grouped.cols == 1 ? 1 : check.n, grouped.cols}}));
  return given.weight_g_idx.empty() ? Status{}
                                    : check.group_index("weight_g_idx", given.weight_g_idx, given.group_size);
}

inline Status check_tensors(const TensorCheck& check, const PackedIntTensors& given) {
  TILEGEMM_TRY(check.tensor("weight_packed", given.weight_packed, {Type::s32}, {{check.n, check.words(check.k)}}));
  TILEGEMM_TRY(check_groups(check, given));
  if (!is_given(given.weight_zero_point)) return {};
  return check.tensor("weight_zero_point", given.weight_zero_point, {Type::s32},
                      {{check.words(check.n), check.groups(given.group_size)}});
}

inline Status check_tensors(const TensorCheck& check, const IntTensors& given) {
  if (given.num_bits < 1 || given.num_bits > check.format.bits)
    return refuse(Code::invalid_value, "num_bits is ", given.num_bits, " and the format holds 1 to ",
                  check.format.bits);
  TILEGEMM_TRY(check.tensor("weight", given.weight, {Type::s8}, {{check.n, check.k}}));
  TILEGEMM_TRY(check_groups(check, given));
  if (!is_given(given.weight_zero_point)) return {};
  const AnyView& scales = given.weight_scale.view;
  return check.tensor("weight_zero_point", given.weight_zero_point, {Type::s8}, {{scales.rows, scales.cols}});
}

inline Status check_tensors(const TensorCheck& check, const Fp8Tensors& given) {
  TILEGEMM_TRY(check.tensor("weight", given.weight, {Type::e4m3}, {{check.n, check.k}}));
  if (check.format.scales_sums) return check.scales("weight_scale", given.weight_scale, {{1, 1}, {check.n, 1}});
  const TensorCheck::Shape blocks{ceil_div(check.n, fp8_scale_block), ceil_div(check.k, fp8_scale_block)};
  return check.tensor("weight_scale", given.weight_scale, {Type::f16, Type::bf16, Type::f32, Type::u8},
                      {{1, 1}, {check.n, 1}, {check.n, check.groups(check.format.group)}, blocks});
}

inline Status check_tensors(const TensorCheck& check, const Mxfp4Tensors& given) {
  TILEGEMM_TRY(check.tensor("blocks", given.blocks, {Type::u8}, {{check.n, ceil_div(check.k, 2)}}));
  return check.tensor("scales", given.scales, {Type::u8}, {{check.n, check.groups(check.format.group)}});
}

inline Status check_tensors(const TensorCheck& check, const Nvfp4Tensors& given) {
  TILEGEMM_TRY(check.tensor("weight", given.weight, {Type::u8}, {{check.n, ceil_div(check.k, 2)}}));
  TILEGEMM_TRY(
      check.tensor("weight_scale", given.weight_scale, {Type::e4m3}, {{check.n, check.groups(check.format.group)}}));
  if (is_given(given.weight_scale_2) == is_given(given.weight_global_scale))
    return refuse(Code::invalid_value, "NVFP4 weights have either weight_scale_2 or weight_global_scale");
  return is_given(given.weight_scale_2)
             ? check.tensor("weight_scale_2", given.weight_scale_2, {Type::f32}, {{1, 1}})
             : check.tensor("weight_global_scale", given.weight_global_scale, {Type::f32}, {{1, 1}});
}

}  // namespace tilegemm::detail
