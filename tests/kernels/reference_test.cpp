// The output checks themselves, against plain loops written here.

#include "kernels/batch_norm/reference.hpp"
#include "harness/backend/host/host_backend.hpp"
#include "kernels/gemm/reference.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

float* floats(const std::unique_ptr<Buffer>& buffer) {
  return reinterpret_cast<float*>(buffer->data());
}

class LoopGemm final : public Gemm {
 public:
  explicit LoopGemm(Backend& backend) : Gemm(backend, {2, 3, 4, {DataType::fp32}}) {}
  void launch() override {
    for (int i = 0; i < 6; ++i) {
      floats(c_)[i] = 0;
      for (int k = 0; k < terms; ++k)
        floats(c_)[i] += floats(a_)[(i / 3 * 4) + k] * floats(b_)[(k * 3) + (i % 3)];
    }
  }
  int terms = 4;
};

/// With one channel of two values, x normalises to -1 and 1, and the gradients have a closed form.
class TwoValueBatchNorm final : public BatchNorm {
 public:
  explicit TwoValueBatchNorm(Backend& backend) : BatchNorm(backend, {2, 1, 1, 1}) {}
  void launch() override {
    const float* x = floats(x_);
    const float* dy = floats(dy_);
    const float half_gap = (x[1] - x[0]) / 2;
    const float deviation = std::sqrt((half_gap * half_gap) + 1e-5F);
    const float unit = half_gap / deviation;
    floats(dbias_)[0] = dy[0] + dy[1];
    floats(dscale_)[0] = unit * (dy[1] - dy[0]);
    floats(dx_)[1] =
        (floats(scale_)[0] / deviation * (dy[1] - dy[0]) / 2 * (1 - (unit * unit))) + error;
    floats(dx_)[0] = -floats(dx_)[1];
  }
  float error = 0;
};

class Reference : public testing::Test {
 protected:
  Watchdog watchdog_{600, [](const std::string&) { std::abort(); }};
  Group group_{watchdog_};
  HostBackend backend_{group_, {}};
};

TEST_F(Reference, GemmPassesOnlyWhenRight) {
  LoopGemm gemm(backend_);
  gemm.launch();
  EXPECT_EQ(gemm.find_error(), "");
  gemm.poison_outputs();
  EXPECT_THAT(gemm.find_error(), HasSubstr("nan"));
  gemm.terms = 3;
  gemm.launch();
  EXPECT_THAT(gemm.find_error(), HasSubstr("where the reference gives"));
}

TEST_F(Reference, BatchNormPassesOnlyWhenRight) {
  TwoValueBatchNorm norm(backend_);
  norm.launch();
  EXPECT_EQ(norm.find_error(), "");
  norm.poison_outputs();
  EXPECT_THAT(norm.find_error(), HasSubstr("nan"));
  norm.error = 0.01F;
  norm.launch();
  EXPECT_THAT(norm.find_error(), HasSubstr("dx[0]"));
}

TEST_F(Reference, PatternFindsOneWrongElementPastItsPeriod) {
  const Pattern pattern(DataType::fp32, Pattern::noise(1));
  const auto buffer = pattern.make_buffer(backend_, 200'000);
  EXPECT_EQ(pattern.first_difference(*buffer, 7, 199'993, 7), std::nullopt);
  EXPECT_EQ(pattern.first_difference(*buffer, 7, 100, 8), 0U);
  floats(buffer)[199'999] += 1;
  EXPECT_EQ(pattern.first_difference(*buffer, 7, 199'993, 7), 199'992U);
}

}  // namespace
}  // namespace overlap
