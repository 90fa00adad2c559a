// The Newton steps of logistic.py, which minimise Σ weight·softplus(−point·w) + Σ penalty·w²/2.
#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "panels.h"

namespace simcap {

// The steps end once one shifts no margin by more than `shift`, or promises less than `gain`.
struct Settled {
  double shift, gain;
  int64_t turns;
};

class LogisticFit {
 public:
  // Rows of weight 0 are left out, so padding costs nothing.
  LogisticFit(const double* points, const double* weights, const double* penalty, int64_t n,
              int64_t p)
      : p_(p), penalty_(penalty), points_(n, p + 1), system_(p, p + 1), reciprocals_(p) {
    for (int64_t i = 0; i < n; i++) {
      if (weights[i] == 0) continue;
      for (int64_t column = 0; column < p; column += kWidth) {
        points_.panel(column)[n_] = Row::load(points + i * p + column, p - column);
      }
      weights_.push_back(weights[i]);
      n_++;
    }
  }

  // Moves w from where it is to the minimiser.
  void minimise(double* w, Settled settled) {
    std::vector<double> margins(n_), shifts(n_), step(p_);
    multiply(w, margins);
    for (int64_t turn = 0; turn < settled.turns; turn++) {
      set_system(w, margins);
      factorise();
      const double gain = solve(step);
      multiply(step.data(), shifts);
      double shift = 0, size = 1;
      for (double each : shifts) shift = std::max(shift, std::abs(each));
      const auto loss_at = [&](double along) { return loss(w, step, margins, shifts, along); };
      // Over a shift of 1 the curvature grows at most e-fold, so the loss is sure to fall.
      if (shift > 1 && std::isfinite(shift)) {
        const double before = loss_at(0);
        while (size * shift > 1 && loss_at(size) > before) size /= 2;
      }
      for (int64_t j = 0; j < p_; j++) w[j] += size * step[j];
      for (int64_t i = 0; i < n_; i++) margins[i] += size * shifts[i];
      if (!(shift > settled.shift && gain > settled.gain)) return;
    }
  }

 private:
  using Numbers = std::vector<double>;
  // So many rows of a panel stay in the cache while they meet all the other columns.
  static constexpr int64_t kChunk = 128;

  // The loss at w + size·step.
  double loss(const double* w, const Numbers& step, const Numbers& margins, const Numbers& shifts,
              double size) const {
    double total = 0;
    for (int64_t i = 0; i < n_; i++) {
      const double margin = margins[i] + size * shifts[i];
      total += weights_[i] * (std::max(-margin, 0.0) + std::log1p(std::exp(-std::abs(margin))));
    }
    for (int64_t j = 0; j < p_; j++) {
      const double moved = w[j] + size * step[j];
      total += penalty_[j] * moved * moved / 2;
    }
    return total;
  }

  // Each point's product with w.
  void multiply(const double* w, Numbers& products) {
    std::vector<Row> parts;
    for (int64_t j = 0; j < p_; j += kWidth) parts.push_back(Row::load(w + j, p_ - j));
    for (int64_t i = 0; i < n_; i++) {
      Row sum = {};
      for (size_t k = 0; k < parts.size(); k++) sum = sum + points_.panel(k * kWidth)[i] * parts[k];
      products[i] = sum.sum();
    }
  }

  // The Hessian's upper triangle, with the negative gradient as a further column.
  void set_system(const double* w, const Numbers& margins) {
    Numbers pulls(n_), curvatures(n_);
    for (int64_t i = 0; i < n_; i++) {
      const double odds = std::exp(-std::abs(margins[i])), likelier = 1 / (1 + odds);
      pulls[i] = weights_[i] * likelier * (margins[i] > 0 ? odds : 1);
      curvatures[i] = weights_[i] * odds * likelier * likelier;
    }
    Row scaled[kChunk];
    for (int64_t column = 0; column <= p_; column += kWidth) {
      const int64_t end = std::min(p_, column + kWidth);
      Row* panel = system_.panel(column);
      std::fill_n(panel, rounded_up(end, kRows), Row{});
      for (int64_t first = 0; first < n_; first += kChunk) {
        const int64_t count = std::min(kChunk, n_ - first);
        const Row* rows = points_.panel(column) + first;
        for (int64_t i = 0; i < count; i++) scaled[i] = rows[i] * curvatures[first + i];
        if (column + kWidth > p_) {
          for (int64_t i = 0; i < count; i++) scaled[i].lanes()[p_ - column] = pulls[first + i];
        }
        for (int64_t top = 0; top < end; top += kRows) {
          Row sums[kRows] = {panel[top], panel[top + 1], panel[top + 2], panel[top + 3]};
          add_products(sums, Columns{&points_(first, top)}, scaled, 0, count);
#pragma GCC unroll 4
          for (int r = 0; r < kRows; r++) panel[top + r] = sums[r];
        }
      }
    }
    // More than the rounding in the Hessian, so that it always has a Cholesky factor.
    const double thickened = 1 + 4 * p_ * std::numeric_limits<double>::epsilon();
    for (int64_t j = 0; j < p_; j++) {
      system_(j, j) = (system_(j, j) + penalty_[j]) * thickened;
      system_(j, p_) -= penalty_[j] * w[j];
    }
  }

  // Turns [H b] into [R z], where RᵀR = H and Rᵀz = b.
  void factorise() {
    for (int64_t column = 0; column <= p_; column += kWidth) {
      const int64_t end = std::min(p_, column + kWidth);
      Row* panel = system_.panel(column);
      for (int64_t top = 0; top < end; top += kRows) {
        const Columns above = {&system_(0, top)};
        Row known[kRows] = {};
        add_products(known, above, panel, 0, top);
#pragma GCC unroll 4
        for (int r = 0; r < kRows; r++) {
          const int64_t j = top + r;
          if (j >= end) break;
          Row row = panel[j] - known[r];
          for (int k = 0; k < r; k++) row = row - panel[top + k] * above(r, top + k);
          panel[j] = row;
          if (j >= column) reciprocals_[j] = 1 / std::sqrt(panel[j].lanes()[j - column]);
          panel[j] = row * reciprocals_[j];
        }
      }
    }
  }

  // Solves R·step = z, and gives z·z, which is twice the fall that the step promises.
  double solve(Numbers& step) {
    double gain = 0;
    for (int64_t j = 0; j < p_; j++) step[j] = system_(j, p_), gain += step[j] * step[j];
    for (int64_t j = p_ - 1; j >= 0; j--) {
      const double *entries = &system_(0, j), found = step[j] *= reciprocals_[j];
      for (int64_t i = 0; i < j; i++) step[i] -= entries[i * kWidth] * found;
    }
    return gain;
  }

  int64_t n_ = 0, p_;
  const double* penalty_;
  Panels points_, system_;
  Numbers weights_, reciprocals_;
};

}  // namespace simcap
