# SPDX-License-Identifier: MIT
# Counts made-up words in a hash, and sorts them.
use strict;
use warnings;

my %counts;
my $state = 1;
for (1 .. 40000) {
    $state = $state * 48271 % 2147483647;
    $counts{'word' . $state % 30000}++;
}
my @words = sort keys %counts;
print scalar(@words), " @words[0 .. 2]\n";
warn "done\n";
exit 4;
