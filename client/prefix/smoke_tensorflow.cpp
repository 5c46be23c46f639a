// TensorFlow 1.x and 2.x, through the C API. With soft placement off, an op that is pinned to a
// device runs there or not at all. Nothing is freed, since the process ends with the test.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <vector>

#include "client/prefix/smoke_child.hpp"

namespace tfget::inline prefix {
namespace {

using Handle = void*;
using Values = std::vector<float>;
using Shape = std::vector<std::int64_t>;

/// TF_Output.
struct Output {
  Handle operation = nullptr;
  int index = 0;
};

constexpr int float_type = 1;
/// A ConfigProto with gpu_options.allow_growth, and without allow_soft_placement.
constexpr std::string_view session_config = "\x32\x02\x20\x01";

class GraphSession {
 public:
  explicit GraphSession(const SharedLibrary& library) : m_library(&library) {
    enter_stage("starting a session");
    m_status = call<Handle>("TF_NewStatus");
    m_graph = call<Handle>("TF_NewGraph");
    Handle options = call<Handle>("TF_NewSessionOptions");
    call<void>("TF_SetConfig", options, session_config.data(), session_config.size(), m_status);
    check();
    m_session = call<Handle>("TF_NewSession", m_graph, options, m_status);
    check();
  }

  std::string version() const { return call<const char*>("TF_Version"); }

  /// XLA_GPU devices are listed too, and run nothing that is asked here.
  std::size_t count_gpus() const {
    Handle list = call<Handle>("TF_SessionListDevices", m_session, m_status);
    check();
    std::size_t gpus = 0;
    for (int index = 0; index < call<int>("TF_DeviceListCount", list); ++index) {
      const char* type = call<const char*>("TF_DeviceListType", list, index, m_status);
      check();
      gpus += std::string_view(type) == "GPU" ? 1 : 0;
    }
    return gpus;
  }

  /// For the ops that are added from now on.
  void pin_to(const std::string& device) { m_device = "/device:" + device; }

  Output constant(const Values& values) {
    Handle op = start("Const", "dtype");
    call<void>("TF_SetAttrTensor", op, "value",
               tensor({static_cast<std::int64_t>(values.size())}, values), m_status);
    check();
    return finish(op);
  }

  /// Fed, because TensorFlow would work out an op on constants ahead of time, on the CPU.
  Output fed(const Shape& shape, const Values& values) {
    m_feeds.push_back(finish(start("Placeholder", "dtype")));
    m_fed.push_back(tensor(shape, values));
    return m_feeds.back();
  }

  Output apply(const char* type, Output left, Output right) {
    return finish(start(type, left, right));
  }

  Output convolve(Output image, Output kernel) {
    constexpr std::array<std::int64_t, 4> strides{1, 1, 1, 1};
    constexpr std::string_view padding = "VALID";
    Handle op = start("Conv2D", image, kernel);
    call<void>("TF_SetAttrIntList", op, "strides", strides.data(),
               static_cast<int>(strides.size()));
    call<void>("TF_SetAttrString", op, "padding", padding.data(), padding.size());
    return finish(op);
  }

  void expect(Output output, const Values& wanted) const {
    Handle result = nullptr;
    const Handle none = nullptr;
    call<void>("TF_SessionRun", m_session, none, m_feeds.data(), m_fed.data(),
               static_cast<int>(m_feeds.size()), &output, &result, 1, none, 0, none, m_status);
    check();
    Values values(std::min(call<std::size_t>("TF_TensorByteSize", result) / sizeof(float),
                           2 * wanted.size()));
    std::copy_n(call<const float*>("TF_TensorData", result), values.size(), values.begin());
    if (!std::ranges::equal(values, wanted,
                            [](float a, float b) { return std::abs(a - b) < 0.01F; })) {
      throw TestFailure("wrong-answer",
                        fmt::format("it computed [{}] instead of [{}]", fmt::join(values, ", "),
                                    fmt::join(wanted, ", ")));
    }
  }

 private:
  template <class Result, class... Args>
  Result call(const char* name, Args... args) const {
    auto* function = m_library->function<Result(Args...)>(name);
    if (function == nullptr) {
      throw TestFailure("error", fmt::format("it turned out not to export {}", name));
    }
    return function(args...);
  }

  void check() const {
    if (call<int>("TF_GetCode", m_status) != 0) {
      const std::string message = call<const char*>("TF_Message", m_status);
      throw TestFailure(contains(message, "Cannot assign a device") ? "cpu-fallback" : "error",
                        message);
    }
  }

  Handle tensor(const Shape& shape, const Values& values) const {
    Handle made = call<Handle>("TF_AllocateTensor", float_type, shape.data(),
                               static_cast<int>(shape.size()), values.size() * sizeof(float));
    std::ranges::copy(values, call<float*>("TF_TensorData", made));
    return made;
  }

  Handle start(const char* type, const char* type_attribute) {
    Handle op =
        call<Handle>("TF_NewOperation", m_graph, type, fmt::format("op{}", ++m_ops).c_str());
    call<void>("TF_SetDevice", op, m_device.c_str());
    call<void>("TF_SetAttrType", op, type_attribute, float_type);
    return op;
  }

  Handle start(const char* type, Output left, Output right) {
    Handle op = start(type, "T");
    call<void>("TF_AddInput", op, left);
    call<void>("TF_AddInput", op, right);
    return op;
  }

  Output finish(Handle op) const {
    const Output output{call<Handle>("TF_FinishOperation", op, m_status)};
    check();
    return output;
  }

  const SharedLibrary* m_library;
  Handle m_status = nullptr;
  Handle m_graph = nullptr;
  Handle m_session = nullptr;
  std::string m_device;
  int m_ops = 0;
  std::vector<Output> m_feeds;
  std::vector<Handle> m_fed;
};

/// The inputs are small whole numbers, which every precision holds exactly.
void compute(GraphSession& session, const std::string& device) {
  session.pin_to(device);
  enter_stage("running an elementwise op on " + device);
  const Output left = session.fed({2, 2}, {1, 2, 3, 4});
  const Output right = session.fed({2, 2}, {5, 6, 7, 8});
  session.expect(session.apply("Mul", left, right), {5, 12, 21, 32});
  enter_stage("running a matmul on " + device);
  session.expect(session.apply("MatMul", left, right), {19, 22, 43, 50});
  enter_stage("running a convolution on " + device);
  const Output image = session.fed({1, 3, 3, 1}, {1, 2, 3, 4, 5, 6, 7, 8, 9});
  session.expect(session.convolve(image, session.fed({2, 2, 1, 1}, {1, 2, 3, 4})),
                 {37, 47, 67, 77});
}

void expect_gpus(const GraphSession& session, std::size_t wanted) {
  enter_stage("looking for a GPU");
  if (const std::size_t found = session.count_gpus(); found < wanted) {
    throw TestFailure(
        "cpu-fallback",
        fmt::format("TensorFlow found {}, and would fall back to the CPU",
                    found == 0 ? "no GPU" : fmt::format("only {} of {} GPUs", found, wanted)));
  }
}

}  // namespace

TestOutcome test_tensorflow(const SharedLibrary& library, std::size_t gpus) {
  GraphSession session(library);
  enter_stage("running a constant in a session");
  session.expect(session.constant({42}), {42});
  // The first releases cannot list devices, and refuse the pinned op instead.
  if (gpus > 0 && library.function<void()>("TF_SessionListDevices") != nullptr) {
    expect_gpus(session, gpus);
  }
  Strings devices;
  for (std::size_t index = 0; index < std::max<std::size_t>(gpus, 1); ++index) {
    compute(session, devices.emplace_back(fmt::format("{}:{}", gpus > 0 ? "GPU" : "CPU", index)));
  }
  return {fmt::format("a session of TensorFlow {} ran a constant, an elementwise op, a matmul and "
                      "a convolution",
                      printable(session.version())),
          devices};
}

}  // namespace tfget::inline prefix
