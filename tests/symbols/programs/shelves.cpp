// SPDX-License-Identifier: MIT
// Two units that share a class. Each member of the store is written to once in each of its items.
#include <cstdlib>

namespace depot
{
template <class T> struct Item {
    T weight[7];
    long count;
};

class Store
{
  public:
    Store();
    Item<long> *items;
    long *prices;
};

void fill(Store &store);
constexpr long COUNT = 500;

#ifdef FIRST
Store::Store()
{
    items = static_cast<Item<long> *>(calloc(COUNT, sizeof(*items)));
    prices = static_cast<long *>(calloc(COUNT, sizeof(*prices)));
}
#else
Item<double> spares[COUNT];
Item<long> returns[COUNT];

void fill(Store &store)
{
    for (long i = 0; i < COUNT; i++) {
        *static_cast<volatile long *>(&store.items[i].count) = i;
        *static_cast<volatile long *>(&spares[i].count) = i;
        *static_cast<volatile long *>(&returns[i].count) = i;
        *static_cast<volatile long *>(&store.prices[i]) = i;
    }
}
#endif
} // namespace depot

#ifdef FIRST
int main()
{
    static depot::Store store;
    depot::fill(store);
}
#endif
