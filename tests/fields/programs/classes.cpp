// SPDX-License-Identifier: MIT
/** @file Holds records in each way that C++ has. Every element's `hot` is written. */
#include <array>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#define NOINLINE __attribute__((noinline))

constexpr int count = 40;

namespace physics
{
struct Vector {
    double x, y;
};

struct Identity {
    long id;
};

struct Empty {
};

// The constructor is empty, so that nothing but `hot` is ever touched.
struct Body : Empty, Identity {
    Body()
    {
    }
    Vector position;
    char before[128];
    volatile long hot;
    char after[128];
};
} // namespace physics

using physics::Body;

struct Owner : Body {
    ~Owner()
    {
        __asm__ volatile("");
    }
};

struct Shape {
    virtual ~Shape() = default;
    long colour;
};

struct Circle : Shape {
    Circle()
    {
    }
    Body body;
    long radius;
};

struct Named {
    std::string name;
    std::vector<int> numbers;
    std::pair<int, int> range;
    long hot;
};

template <typename T> class Buffer
{
  public:
    explicit Buffer(int length) : data(new T[length])
    {
    }
    T &operator[](int index)
    {
        return data[index];
    }

  private:
    T *data;
};

struct World {
    std::vector<Body> bodies;
    Body *spare;
    NOINLINE void populate();
};

std::array<Body, count> global_array;

template <typename Array> NOINLINE void touch(Array &&array)
{
    for (int i = 0; i < count; i++)
        array[i].hot = 1;
    __asm__ volatile("" : : "r"(&array) : "memory");
}

void World::populate()
{
    bodies.resize(count);
    touch(bodies);
    spare = new Body[count];
    touch(spare);
}

static NOINLINE void make_arrays()
{
    Body *plain = new Body[count];
    touch(plain);
    Owner *with_cookie = new Owner[count];
    touch(with_cookie);
    std::unique_ptr<Body[]> owned(new Body[count]);
    touch(owned);
    auto made = std::make_unique<Body[]>(count);
    touch(made);
    Buffer<Body> buffer(count);
    touch(buffer);
    std::vector<Named> named(count);
    touch(named);
    touch(global_array);
    static World world;
    world.populate();
    (void)owned.release();
    (void)made.release();
}

static std::list<Body> chain;
static std::map<int, Body> tree;
static std::unordered_map<int, Body> hashed;
static std::shared_ptr<Body> shared[count];
static Shape *shapes[count];

static NOINLINE void make_nodes(int i)
{
    chain.emplace_back();
    chain.back().hot = 1;
    tree[i].hot = 1;
    hashed[i].hot = 1;
    shared[i] = std::make_shared<Body>();
    shared[i]->hot = 1;
    shapes[i] = new Circle;
    static_cast<Circle *>(shapes[i])->body.hot = 1;
}

int main()
{
    make_arrays();
    for (int i = 0; i < count; i++)
        make_nodes(i);
}
