/* SPDX-License-Identifier: MIT */
/* A function template that is left by an exception, three times. */
#include <stdexcept>

#include "tests/sim/programs/traced.h"

OBJECT(inside);
OBJECT(unwinding);
OBJECT(outside);

namespace solver
{
struct guard {
    ~guard()
    {
        sweep(unwinding, 10);
    }
};

NOINLINE void give_up()
{
    sweep(inside, 100);
    throw std::runtime_error("no convergence");
}

template <typename Number> NOINLINE void relax(Number lines)
{
    guard on_exit;
    sweep(inside, lines);
    give_up();
}
} // namespace solver

int main(int argc, char **)
{
    for (int round = 0; round < 3; round++) {
        try {
            solver::relax(argc);
        } catch (const std::exception &) {
            sweep(outside, 50);
        }
    }
    expect("inside", 303);
    expect("unwinding", 30);
    expect("outside", 150);
}
