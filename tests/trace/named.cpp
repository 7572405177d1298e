// SPDX-License-Identifier: MIT
// Blocks that the standard library allocates, and an array behind a count.
#include <list>
#include <vector>

struct Body {
    ~Body()
    {
        mass = 0;
    }
    volatile double mass = 1;
    long id = 0;
};

int main()
{
    std::vector<Body> bodies(500);
    std::list<Body> queue;
    for (int i = 0; i < 200; i++)
        queue.emplace_back();
    Body *counted = new Body[300];
    delete[] counted;
}
