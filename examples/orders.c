/* SPDX-License-Identifier: MIT */
/*
 * Totals the orders of each customer.
 *
 * The problem: orders arrive in no order, so each customer's list is scattered over the heap, and
 * every step along it waits for memory.
 * The fix (-DFIXED): keep each customer's orders in arrays.
 */
#include <stdio.h>
#include <stdlib.h>

#ifndef CUSTOMERS
#define CUSTOMERS 8000
#endif
#define ORDERS (50L * CUSTOMERS)
#define REPORTS 6

#ifndef FIXED
struct order {
    struct order *next;
    long cents;
    char note[40];
};

static struct order *orders_of[CUSTOMERS];

static void add_order(long customer, long cents)
{
    struct order *order = malloc(sizeof(*order));
    if (!order)
        exit(1);
    *order = (struct order){.next = orders_of[customer], .cents = cents};
    orders_of[customer] = order;
}

static long total_of(int customer)
{
    long cents = 0;
    for (const struct order *order = orders_of[customer]; order; order = order->next)
        cents += order->cents;
    return cents;
}
#else
static struct account {
    int count, capacity;
    long *cents;
    char (*notes)[40];
} accounts[CUSTOMERS];

static void add_order(long customer, long cents)
{
    struct account *account = &accounts[customer];
    if (account->count == account->capacity) {
        account->capacity += 64;
        account->cents = reallocarray(account->cents, account->capacity, sizeof(long));
        account->notes = reallocarray(account->notes, account->capacity, sizeof(*account->notes));
        if (!account->cents || !account->notes)
            exit(1);
    }
    account->notes[account->count][0] = '\0';
    account->cents[account->count++] = cents;
}

static long total_of(int customer)
{
    long cents = 0;
    for (int i = 0; i < accounts[customer].count; i++)
        cents += accounts[customer].cents[i];
    return cents;
}
#endif

int main(void)
{
    for (long i = 0; i < ORDERS; i++) {
        long customer = lrand48() % CUSTOMERS;
        add_order(customer, lrand48() % 10000);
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
