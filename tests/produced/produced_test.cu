// Layers that compressed-tensors quantized give the weights that it decompresses. README.md says where they come from.
#include <filesystem>
#include <fstream>
#include <map>

#include "../support/quantized.hpp"

namespace {

using Wide = tg::Config<tg::Tile<64, 128, 128>, tg::Stages<2>>;

// One file of quantize.py's.
class Layer {
 public:
  std::string format;
  int bits = 0, group_size = 0;

  explicit Layer(const std::filesystem::path& file) {
    const std::map<std::string, tg::Type> types{{"bfloat16", tg::Type::bf16},      {"float32", tg::Type::f32},
                                                {"float8_e4m3fn", tg::Type::e4m3}, {"int8", tg::Type::s8},
                                                {"uint8", tg::Type::u8},           {"int32", tg::Type::s32}};
    std::ifstream in(file, std::ios::binary);
    in >> format >> bits >> group_size;
    std::string name, type;
    for (std::int64_t rows = 0, cols = 0; in >> name >> type >> rows >> cols;) {
      tg::AnyView view(static_cast<const void*>(nullptr), types.at(type), tg::Order::row_major, rows, cols, cols);
      std::vector<char> bytes(rows * cols * view.element_bytes());
      REQUIRE(in.ignore().read(bytes.data(), std::ssize(bytes)));
      view.data = memory_.emplace_back(bytes).data();
      tensors_[name] = view;
      if (name == "decompressed") decompressed_ = bytes;
    }
  }

  tg::CheckpointTensor operator[](const std::string& name) const {
    return tensors_.contains(name) ? tensors_.at(name) : tg::CheckpointTensor{};
  }

  // How many weights are further from the package's than `tolerance` of their size. A is the identity.
  template <class Format>
  int count_different(const auto& tensors, double tolerance = 0) const {
    const auto k = static_cast<int>(tensors_.at("decompressed").cols),
               n = static_cast<int>(tensors_.at("decompressed").rows);
    const PackedBatch<Format> weights(1, k, n);
    REQUIRE(tg::pack_weights(weights.batch.first, tensors, quietly).message() == "ok");
    Line<bf16> identity(k, k);
    identity.fill([](auto row, auto col) { return row == col; });
    Line<float> d(k, n);
    REQUIRE(tg::gemm<Wide>(*identity, weights.batch.first, *d, quietly).message() == "ok");
    d.download();
    int different = 0;
    for (int i = 0; i < k * n; ++i) {
      const double theirs = tg::to_float(reinterpret_cast<const bf16*>(decompressed_.data())[i]);
      different += !(std::abs(d.at(i % k, i / k) - theirs) <= tolerance * std::abs(theirs));
    }
    return different;
  }

 private:
  std::vector<OnDevice<char>> memory_;
  std::map<std::string, tg::AnyView> tensors_;
  std::vector<char> decompressed_;
};

int count_different(const Layer& layer) {
  const auto integers = [&](const auto& tensors) {
    return layer.bits == 4 ? layer.count_different<tg::Int4Format<bf16, 128>>(tensors)
                           : layer.count_different<tg::Int8Format<bf16, 128>>(tensors);
  };
  const tg::CheckpointTensor scale = layer["weight_scale"], zero = layer["weight_zero_point"];
  if (layer.format == "pack-quantized")
    return integers(tg::PackedIntTensors{layer["weight_packed"], scale, zero, {}, layer.group_size});
  if (layer.format == "mxfp4-pack-quantized")
    return layer.count_different<tg::Mxfp4Format<bf16>>(tg::Mxfp4Tensors{layer["weight_packed"], scale});
  // The package rounds each weight to bf16, where tilegemm keeps it whole.
  if (layer.format == "nvfp4-pack-quantized")
    return layer.count_different<tg::Nvfp4Format<bf16>>(
        tg::Nvfp4Tensors{layer["weight_packed"], scale, {}, layer["weight_global_scale"]}, 0x1p-8);
  if (layer["weight"].view.type == tg::Type::s8)
    return integers(tg::IntTensors{layer["weight"], scale, zero, {}, layer.group_size, layer.bits});
  const tg::Fp8Tensors floats{layer["weight"], scale};
  return layer.count_different<tg::Fp8Format<bf16, 32>>(floats) +
         (scale.view.cols == 1 ? layer.count_different<tg::Fp8ChannelFormat<bf16>>(floats, 0x1p-8) : 0);
}

}  // namespace

TEST_CASE("each scheme of compressed-tensors gives that package's own weights") {
  const char* const given = std::getenv("TILEGEMM_PRODUCED");  // NOLINT(concurrency-mt-unsafe)
  int files = 0;
  for (const auto& file : std::filesystem::directory_iterator(
           given != nullptr ? given : std::filesystem::path(__FILE__).replace_filename("tensors"))) {
    INFO(file.path().filename().string());
    CHECK(count_different(Layer(file.path())) == 0);
    ++files;
  }
  CHECK(files == 13);
}
