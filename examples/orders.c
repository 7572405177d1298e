/* SPDX-License-Identifier: MIT */
/*
 * Totals the orders of each customer.
 *
 * The problem: orders arrive in no order, so each customer's list is scattered over the heap, and
 * every step along it waits for memory.
 * The fix: keep each customer's orders in an array.
 */
#include <stdio.h>
#include <stdlib.h>

#define CUSTOMERS 20000
#define ORDERS 1000000
#define REPORTS 6

struct order {
    struct order *next;
    long cents;
    char note[40];
};

static struct order *orders_of[CUSTOMERS];

static long total_of(int customer)
{
    long cents = 0;
    for (const struct order *order = orders_of[customer]; order; order = order->next)
        cents += order->cents;
    return cents;
}

int main(void)
{
    for (long i = 0; i < ORDERS; i++) {
        struct order *order = malloc(sizeof(*order));
        if (!order)
            return 1;
        long customer = lrand48() % CUSTOMERS;
        *order = (struct order){.next = orders_of[customer], .cents = lrand48() % 10000};
        orders_of[customer] = order;
    }

    long largest = 0;
    for (int report = 0; report < REPORTS; report++) {
        for (int customer = report; customer < CUSTOMERS; customer++) {
            long cents = total_of(customer);
            largest = cents > largest ? cents : largest;
        }
    }
    printf("the best customer spent %ld.%02ld\n", largest / 100, largest % 100);
    return 0;
}
