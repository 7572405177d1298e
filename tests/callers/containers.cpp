// SPDX-License-Identifier: MIT
// Misses in the standard library's templates, and in its shared part.
#include <algorithm>
#include <set>
#include <vector>

int main()
{
    std::vector<int> values(1 << 14);
    for (size_t i = 0; i < values.size(); i++)
        values[i] = int(i * 7919 % values.size());
    std::set<int> members(values.begin(), values.end());
    std::sort(values.begin(), values.end()); // sorts
    long sum = 0;
    for (auto at = members.begin(); at != members.end();)
        sum += *at++; // steps
    return sum == values[1];
}
