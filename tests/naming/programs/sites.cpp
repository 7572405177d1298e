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

template <typename T> class Array
{
  public:
    explicit Array(size_t count)
    {
        low = new T[count];
        high = low + count;
    }
    Array(size_t count, T value) : Array(count)
    {
        *low = value;
    }
    APART void Double()
    {
        low = new T[2 * (high - low)];
    }
    void Add(T value)
    {
        Double();
        *low = value;
    }

  private:
    T *low, *high;
};

template <typename T> struct Chain {
    struct Cell {
        Cell *next;
        T value;
    };
    void Add()
    {
        Cell *cell = new Cell;
        cell->next = head;
        head = cell;
    }
    Cell *head = nullptr;
};

class Bump
{
  public:
    char *Take(size_t bytes)
    {
        return bytes <= left ? cursor + (left -= bytes) : Refill(bytes);
    }

  private:
    APART char *Refill(size_t bytes)
    {
        cursor = new char[size]; // => Table::memory
        left = size - bytes;
        return cursor + left;
    }
    char *cursor = nullptr;
    size_t left = 0;
};

struct Index {
    APART void Link()
    {
        char *cell = borrowed->Take(size);
        KEEP(cell);
    }
    Bump *borrowed;
};

struct Table {
    APART void Put()
    {
        char *record = memory.Take(size);
        KEEP(record);
        index.Link();
    }
    Bump memory;
    Index index{&memory};
};

struct Factory {
    APART virtual int Open(int flags, Large **out)
    {
        *out = new Large;
        return flags;
    }
};

struct View {
    explicit View(char *bytes) : bytes(bytes)
    {
    }
    char *bytes;
};

APART void open_view(View **out)
{
    void *base = malloc(size);
    *out = new View(static_cast<char *>(base));
}

struct Mixed {
    APART Mixed(size_t n) : rows(n), heights(n), ids(n + n + n), count(n) // => rows | heights | ids
    {
    }
    std::vector<char> rows;
    std::vector<short> heights;
    std::vector<char> ids;
    size_t count;
};

APART void own_classes(Factory *factory)
{
    Array<float> rank(size, 1); // => rank
    KEEP(rank);
    rank.Add(2); // => rank
    KEEP(rank);
    Chain<Large> pending;
    pending.Add(); // => pending
    KEEP(pending);
    Bump pool; // => pool
    char *text = pool.Take(size);
    KEEP(text);
    Table table;
    table.Put();
    Large *journal;
    int status = factory->Open(0, &journal); // => journal
    KEEP(status);
    View *log;
    open_view(&log); // => log (View)
    KEEP(log);
    Buffer b(size); // => b (Buffer)
    KEEP(b);
    Mixed mixed(size);
    KEEP(mixed);
}

APART void elements()
{
    std::vector<std::unique_ptr<Large>> orders;
    orders.push_back(std::make_unique<Large>()); // => *orders[]
    auto later = std::make_unique<Large>();      // => *orders[]
    orders.push_back(std::move(later));
    KEEP(orders);
    std::vector<char> word(size); // => word
    std::map<std::vector<char>, int> by_word;
    by_word[word] = 1; // => by_word keys
    KEEP(by_word);
    std::vector<std::vector<char>> grid(2, word); // => grid[]
    KEEP(grid);
}

template <typename T> struct Particles {
    void resize(size_t count)
    {
        x.resize(count); // => x
        y.resize(count); // => y
    }
    std::vector<T> x, y;
};

APART void mentioned_in_containers()
{
    std::vector<std::pair<int, double *>> jobs;
    double *p = new double[size]; // => p
    jobs.emplace_back(1, p);
    std::vector<char> out;
    char *tmp = new char[size](); // => tmp
    out.insert(out.end(), tmp, tmp + 1);
    std::vector<void *> to_free;
    float *weights = new float[size]; // => weights
    to_free.push_back(weights);
    std::map<int, Large *> by_id;
    Large *order = new Large; // => *by_id[] (Large)
    by_id.emplace(1, order);
    KEEP(jobs);
    KEEP(out);
    KEEP(tmp);
    KEEP(to_free);
    KEEP(by_id);
}

int main()
{
    Particles<float> particles;
    particles.resize(size);
    KEEP(particles);
    mentioned_in_containers();
    Factory factory, *unknown = &factory;
    KEEP(unknown);
    own_classes(unknown);
    elements();
    Mesh mesh(size);
    mesh.AllocateNodes(size);
    mesh.AllocateGradients(size);
    KEEP(mesh);
    KEEP(at_file_scope);
    containers();
    owners();
}
