// SPDX-License-Identifier: MIT
// Allocations in C++. harness.py explains the marks in the comments.
#include <cstdlib>
#include <map>
#include <memory>
#include <vector>

#define APART __attribute__((noinline))
#define KEEP(object) __asm__ volatile("" : : "r"(&(object)) : "memory")

volatile size_t size = 30000;
int *at_file_scope = (int *)malloc(size); // ===> at_file_scope

struct Large {
    char payload[30000];
};

template <typename T> T *Acquire(size_t count)
{
    return static_cast<T *>(malloc(sizeof(T) * count));
}

namespace
{
class Buffer
{
  public:
    explicit Buffer(size_t count) : cells(new double[count])
    {
    }
    double *cells;
};
} // namespace

class Mesh
{
  public:
    APART Mesh(size_t count) : m_first(count), m_second(count + 1) // => m_first | m_second
    {
        m_raw = new int[count]; // ==> m_raw
    }
    void AllocateNodes(size_t count)
    {
        m_x.resize(count);       // => m_x
        this->m_y.resize(count); // => m_y
    }
    APART void AllocateGradients(size_t count)
    {
        m_gradient = Acquire<double>(count); // ==> m_gradient
    }

  private:
    std::vector<double> m_first, m_second, m_x, m_y;
    int *m_raw;
    double *m_gradient = nullptr;
};

APART void prepare(std::vector<int> &out)
{
    out.assign(size, 1);
}

APART long consume(std::vector<int> values)
{
    KEEP(values);
    return values[0];
}

APART void containers()
{
    std::vector<int> sized(size); // => sized
    KEEP(sized);
    std::vector<int> copied = sized; // => copied
    KEEP(copied);
    long total = consume(sized); // => containers (sites.cpp:75)
    KEEP(total);
    std::vector<Large> pushed;
    pushed.push_back(Large()); // => pushed
    KEEP(pushed);
    std::map<int, Large> lookup;
    lookup[1] = Large(); // => lookup
    KEEP(lookup);
    std::vector<int> prepared;
    prepare(prepared); // => prepared
    KEEP(prepared);
}

APART void owners()
{
    auto unique = std::make_unique<long[]>(size); // => unique
    KEEP(unique);
    std::unique_ptr<char[]> wrapped(new char[size]); // => wrapped
    KEEP(wrapped);
    Buffer pixels(size); // => pixels
    KEEP(pixels);
    auto work = [] {
        short *in_lambda = new short[size](); // ==> in_lambda
        KEEP(in_lambda);
    };
    work();
}

int main()
{
    Mesh mesh(size);
    mesh.AllocateNodes(size);
    mesh.AllocateGradients(size);
    KEEP(mesh);
    KEEP(at_file_scope);
    containers();
    owners();
}
