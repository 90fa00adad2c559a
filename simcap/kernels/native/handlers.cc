// XLA's entry points. Each checks its sizes, and loops over the batch axes in front.
#include <new>
#include <optional>

#include "draws.h"
#include "legendre.h"
#include "logistic.h"
#include "nested.h"
#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;
using Doubles = ffi::Buffer<ffi::F64>;
using Unsigned = ffi::Buffer<ffi::U32>;

namespace simcap {
namespace {

// The size of an axis counted from the end, or −1 if there is none.
template <typename Buffer>
int64_t axis(const Buffer& buffer, size_t from_end) {
  const auto shape = buffer.dimensions();
  return shape.size() < from_end ? -1 : shape[shape.size() - from_end];
}

template <typename Buffer>
bool holds(const Buffer& buffer, int64_t count) {
  return int64_t(buffer.element_count()) == count;
}

ffi::Error mismatch() { return ffi::Error::InvalidArgument("simcap: the shapes do not match"); }

// Calls draw(key, member) for each key, if `out` has `each` numbers for every one.
template <typename Buffer, typename Draw>
ffi::Error for_each_key(const Unsigned& keys, const Buffer& out, int64_t each, Draw draw) {
  const int64_t batch = keys.element_count() / 2;
  if (axis(keys, 1) != 2 || each < 0 || !holds(out, batch * each)) return mismatch();
  for (int64_t b = 0; b < batch; b++) {
    draw(Words{keys.typed_data()[2 * b], keys.typed_data()[2 * b + 1]}, b);
  }
  return ffi::Error::Success();
}

// Calls solve(fits, member) for each problem. It returns a number that is finite if all went well.
template <typename Solve>
ffi::Error for_each_problem(int64_t batch, int64_t n, int64_t p, Solve solve) {
  // Kept between calls while it is small, when clearing it would take a good part of the time.
  thread_local std::optional<NestedFits> nested;
  try {
    for (int64_t b = 0; b < batch; b++) {
      if (!nested || !nested->has_shape(n, p)) nested.emplace(n, p);
      // A NaN would stay in the padding, and reach the next member.
      if (!std::isfinite(solve(*nested, b))) nested.reset();
    }
    if (std::max(n, p) * p > 1 << 16) nested.reset();
  } catch (const std::bad_alloc&) {
    return ffi::Error(ffi::ErrorCode::kResourceExhausted, "Out of memory in the nested fits");
  }
  return ffi::Error::Success();
}

ffi::Error words(Unsigned keys, Unsigned starts, ffi::Result<Unsigned> out) {
  const int64_t count = axis(*out, 2);
  if (!holds(starts, keys.element_count() / 2)) return mismatch();
  return for_each_key(keys, *out, 2 * count, [&](Words key, int64_t b) {
    uint32_t* own = out->typed_data() + 2 * b * count;
    const uint64_t start = starts.typed_data()[b];
    for (int64_t i = 0; i < count; i++) {
      const Words bits = threefry(key, start + i);
      own[2 * i] = bits.high, own[2 * i + 1] = bits.low;
    }
  });
}

ffi::Error normal_draws(Unsigned keys, ffi::Result<Doubles> out) {
  const int64_t count = axis(*out, 1);
  return for_each_key(keys, *out, count, [&](Words key, int64_t b) {
    normals(key, count, out->typed_data() + b * count);
  });
}

ffi::Error wishart_draws(Unsigned keys, double samples, ffi::Result<Doubles> out) {
  const int64_t size = axis(*out, 1);
  if (size < 0 || !(samples >= size + 1 && std::isfinite(samples))) return mismatch();
  return for_each_key(keys, *out, size * size, [&](Words key, int64_t b) {
    wishart_factor(key, samples, size, out->typed_data() + b * size * size);
  });
}

// For each member, `errors` gets the test errors, the training errors and the weight norms.
ffi::Error curves(Doubles X, Doubles y, Doubles X_test, Doubles y_test, ffi::Result<Doubles> errors,
                  ffi::Result<Doubles> conditions) {
  const int64_t batch = conditions->element_count(), p = axis(*errors, 1);
  const auto fits = [&](const Doubles& inputs, const Doubles& labels) {
    const int64_t rows = axis(inputs, 2), columns = axis(inputs, 1);
    return rows >= 1 && columns >= p && holds(inputs, batch * rows * columns) &&
           holds(labels, batch * rows);
  };
  const auto member = [](const Doubles& inputs, const Doubles& labels, int64_t b) {
    const int64_t rows = axis(inputs, 2), columns = axis(inputs, 1);
    return Examples{inputs.typed_data() + b * rows * columns, labels.typed_data() + b * rows, rows,
                    columns};
  };
  if (p < 1 || !fits(X, y) || !fits(X_test, y_test) || !holds(*errors, batch * 3 * p)) {
    return mismatch();
  }
  return for_each_problem(batch, axis(X, 2), p, [&](NestedFits& nested, int64_t b) {
    double* out = errors->typed_data() + b * 3 * p;
    const double condition = conditions->typed_data()[b] = nested.fit(member(X, y, b), out + p);
    nested.score(member(X_test, y_test, b), out);
    nested.weight_norms(out + 2 * p);
    return condition + out[p] + out[3 * p - 1];
  });
}

// For each member, row k of `paths` gets the fit on the first k + 1 columns.
ffi::Error nested_weights(Doubles X, Doubles y, ffi::Result<Doubles> paths,
                          ffi::Result<Doubles> conditions) {
  const int64_t batch = conditions->element_count(), n = axis(X, 2), p = axis(X, 1);
  if (n < 1 || p < 1 || !holds(X, batch * n * p) || !holds(y, batch * n) ||
      !holds(*paths, batch * p * p)) {
    return mismatch();
  }
  return for_each_problem(batch, n, p, [&](NestedFits& nested, int64_t b) {
    std::vector<double> errors(p);
    double* path = paths->typed_data() + b * p * p;
    const Examples train{X.typed_data() + b * n * p, y.typed_data() + b * n, n, p};
    const double condition = conditions->typed_data()[b] = nested.fit(train, errors.data());
    for (int64_t last = 0; last < p; last++) {
      for (int64_t k = 0; k < p; k++) path[last * p + k] = k <= last ? nested.weight(last, k) : 0;
    }
    return condition + errors[0] + path[(p - 1) * p];
  });
}

// The first n points are for training. `errors` gets the test errors and the training errors.
ffi::Error polynomials(Doubles x, Doubles y, int64_t n, ffi::Result<Doubles> coefficients,
                       ffi::Result<Doubles> errors, ffi::Result<Doubles> conditions) {
  const int64_t batch = conditions->element_count(), count = axis(x, 1), p = axis(*errors, 1);
  if (p < 1 || n < 1 || count < n || !holds(x, batch * count) || !holds(y, batch * count) ||
      !holds(*coefficients, batch * p * p) || !holds(*errors, batch * 2 * p)) {
    return mismatch();
  }
  return for_each_problem(batch, n, p, [&](NestedFits& nested, int64_t b) {
    const double *inputs = x.typed_data() + b * count, *labels = y.typed_data() + b * count;
    double *path = coefficients->typed_data() + b * p * p, *out = errors->typed_data() + b * 2 * p;
    std::vector<double> design(n * p);
    for (int64_t i = 0; i < n; i++) legendre_basis(inputs[i], 1.0, p, &design[i * p]);
    conditions->typed_data()[b] = nested.fit({design.data(), labels, n, p}, out + p);
    for (int64_t degree = 0; degree < p; degree++) {
      for (int64_t k = 0; k < p; k++) path[degree * p + k] = nested.weight(degree, k);
    }
    legendre_errors(path, p, inputs + n, labels + n, count - n, out);
    return conditions->typed_data()[b] + out[p] + path[(p - 1) * p];
  });
}

ffi::Error logistic(Doubles points, Doubles weights, Doubles penalty, Doubles start, double shift,
                    double gain, int64_t turns, ffi::Result<Doubles> out) {
  const int64_t n = axis(points, 2), p = axis(points, 1);
  if (n < 1 || p < 1) return mismatch();
  const int64_t batch = points.element_count() / (n * p);
  if (!holds(weights, batch * n) || !holds(penalty, batch * p) || !holds(start, batch * p) ||
      !holds(*out, batch * p)) {
    return mismatch();
  }
  std::copy_n(start.typed_data(), batch * p, out->typed_data());
  try {
    for (int64_t b = 0; b < batch; b++) {
      LogisticFit fit(points.typed_data() + b * n * p, weights.typed_data() + b * n,
                      penalty.typed_data() + b * p, n, p);
      fit.minimise(out->typed_data() + b * p, {shift, gain, turns});
    }
  } catch (const std::bad_alloc&) {
    return ffi::Error(ffi::ErrorCode::kResourceExhausted, "Out of memory in the logistic fit");
  }
  return ffi::Error::Success();
}

}  // namespace
}  // namespace simcap

#pragma GCC visibility push(default)

XLA_FFI_DEFINE_HANDLER_SYMBOL(words, simcap::words,
                              ffi::Ffi::Bind().Arg<Unsigned>().Arg<Unsigned>().Ret<Unsigned>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(normals, simcap::normal_draws,
                              ffi::Ffi::Bind().Arg<Unsigned>().Ret<Doubles>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    wishart_factor, simcap::wishart_draws,
    ffi::Ffi::Bind().Arg<Unsigned>().Attr<double>("samples").Ret<Doubles>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(nested_errors, simcap::curves,
                              ffi::Ffi::Bind()
                                  .Arg<Doubles>()
                                  .Arg<Doubles>()
                                  .Arg<Doubles>()
                                  .Arg<Doubles>()
                                  .Ret<Doubles>()
                                  .Ret<Doubles>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    nested_path, simcap::nested_weights,
    ffi::Ffi::Bind().Arg<Doubles>().Arg<Doubles>().Ret<Doubles>().Ret<Doubles>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(legendre_fits, simcap::polynomials,
                              ffi::Ffi::Bind()
                                  .Arg<Doubles>()
                                  .Arg<Doubles>()
                                  .Attr<int64_t>("n")
                                  .Ret<Doubles>()
                                  .Ret<Doubles>()
                                  .Ret<Doubles>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(logistic_fit, simcap::logistic,
                              ffi::Ffi::Bind()
                                  .Arg<Doubles>()
                                  .Arg<Doubles>()
                                  .Arg<Doubles>()
                                  .Arg<Doubles>()
                                  .Attr<double>("shift")
                                  .Attr<double>("gain")
                                  .Attr<int64_t>("turns")
                                  .Ret<Doubles>());

// How many of build.py's instruction sets, after the baseline, this processor can run.
extern "C" int wider_sets() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
  return 1 + (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
              __builtin_cpu_supports("avx512vl"));
#else
  return 0;
#endif
}

#pragma GCC visibility pop
