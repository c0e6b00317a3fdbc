"""The arithmetic of promises, held against a pool in which each node is followed by itself."""

import random
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import pytest

from dcsuite.clusters.capacity.book import NEVER, Book, Promise, Span, harm

HOUR = timedelta(hours=1)
GAP = 2 * HOUR
BEGINNING = datetime(2030, 1, 1, tzinfo=UTC)


def at(hours):
    return BEGINNING + hours * HOUR


@dataclass
class Held:
    tenant: str
    size: int
    ends_at: datetime
    draws: dict


@dataclass
class Pool:
    """It trusts the book for every decision, and counts for itself what is really free."""

    chance: random.Random
    unit: int
    free: int
    now: datetime = BEGINNING
    clusters: list = field(default_factory=list)
    erasing: list = field(default_factory=list)  # when it is really over, the tenant, and how many
    promises: list = field(default_factory=list)
    seen: Counter = field(default_factory=Counter)

    def book(self):
        def drawn(promise):
            drawing = [held for held in self.clusters if promise.id in held.draws]
            return tuple(Span(held.draws[promise.id], self.now, held.ends_at + GAP) for held in drawing)

        supply = [Span(self.free, self.now), *(Span(held.size, held.ends_at + GAP) for held in self.clusters)]
        supply += [Span(size, self.now + GAP) for _, _, size in self.erasing]
        unreturned = Counter()
        for _, tenant, size in self.erasing:
            unreturned[tenant] += size
        promises = tuple(replace(promise, draws=drawn(promise)) for promise in self.promises)
        return Book(self.now, GAP, self.unit, tuple(supply), promises, unreturned)

    def size(self):
        return self.unit * self.chance.randint(1, 4)

    def end(self):
        return self.chance.choice([NEVER, *(self.now + hours * HOUR for hours in (1, 2, 3, 5, 8, 13, 21))])

    def take(self, tenant, size, ends_at):
        assert size <= self.free
        draws = {promise.id: count for promise, count in self.book().draws_for(tenant, size).items()}
        self.clusters.append(Held(tenant, size, ends_at, draws))
        self.free -= size

    def create(self):
        tenant, size, ends_at, book = self.chance.choice("abc"), self.size(), self.end(), self.book()
        latest = book.latest_end(tenant, size)
        fits = book.most_to_take(tenant, ends_at) >= size
        assert fits == (latest is not None and ends_at <= latest)
        if fits:
            self.take(tenant, size, ends_at)
        elif size <= self.free:  # nothing is refused without a cause
            self.seen["refused"] += 1
            assert book.unpromised.lowest(self.now, NEVER) < 0 or harm(book, book.after_taking(tenant, size, ends_at))

    def reserve(self):
        size, book = self.size(), self.book()
        start, length = self.now + self.chance.randint(0, 12) * HOUR, self.chance.randint(1, 12) * HOUR
        earliest = book.earliest_start(size, start, length)
        later = (start + hours * HOUR for hours in range(80))
        possible = (one for one in later if book.most_to_promise(one, one + length) >= size)
        assert earliest == next(possible, None) or earliest > start + 79 * HOUR
        if earliest:
            name = str(self.seen["reserved"])
            self.promises.append(Promise(name, self.chance.choice("abc"), size, earliest, earliest + length))
            self.seen["reserved"] += 1

    def extend(self):
        if self.clusters:
            held, before = self.chance.choice(self.clusters), self.book()
            former_end = held.ends_at
            held.ends_at = max(former_end, self.end())
            if harm(before, self.book()):
                held.ends_at = former_end
                self.seen["not extended"] += 1

    def release(self, held):
        self.clusters.remove(held)
        self.erasing.append((self.now + self.chance.randint(1, 2) * HOUR, held.tenant, held.size))

    def delete(self):
        if self.clusters:
            self.release(self.chance.choice(self.clusters))

    def pass_an_hour(self):
        self.now += HOUR
        for held in [held for held in self.clusters if held.ends_at <= self.now]:
            self.release(held)
        self.free += sum(size for until, _, size in self.erasing if until <= self.now)
        self.erasing = [one for one in self.erasing if one[0] > self.now]
        self.promises = [promise for promise in self.promises if promise.ends_at > self.now]

    def check(self):
        """All tenants at once could have what they are owed now, but for their own nodes that are being erased."""
        book = self.book()
        owed = {tenant: max(book.undrawn_count(tenant) - book.unreturned.get(tenant, 0), 0) for tenant in "abc"}
        assert sum(owed.values()) <= self.free
        for promise in book.promises:
            if promise.starts_at <= self.now:
                self.seen["owed"] += bool(owed[promise.tenant_id])
                most = book.most_to_take(promise.tenant_id, promise.ends_at)
                assert most >= promise.undrawn_count - book.unreturned.get(promise.tenant_id, 0)


@pytest.mark.parametrize("unit", [1, 2])
def test_no_order_of_requests_breaks_a_promise(unit):
    seen = Counter()
    for seed in range(40):
        chance = random.Random(seed)
        pool = Pool(chance, unit, free=unit * chance.randint(4, 10))
        moves = [pool.create, pool.reserve, pool.extend, pool.delete, pool.pass_an_hour]
        for move in chance.choices(moves, weights=[6, 1, 2, 2, 4], k=150):
            move()
            pool.check()
        seen += pool.seen
    assert all(seen[case] > 50 for case in ("refused", "reserved", "not extended", "owed")), seen


def test_a_promise_holds_only_against_nodes_that_come_back_and_leaves_the_gap():
    book = Book(at(0), GAP, 2, (Span(2, at(0)), Span(4, at(10))), (Promise("r", "a", 4, at(20), at(30)),))
    assert [book.most_to_promise(at(start), at(end)) for start, end in ((0, 99), (10, 18), (10, 19))] == [2, 6, 2]
    assert [book.earliest_start(6, at(0), hours * HOUR) for hours in (8, 9)] == [at(10), at(32)]
    assert book.earliest_start(8, at(0), HOUR) is None


def test_lost_hardware_is_lacking_to_the_promises_that_still_need_nodes():
    drawn = Promise("drawn", "a", 2, at(0), at(9), (Span(2, at(0), at(11)),))
    promises = (drawn, Promise("open", "b", 3, at(0), at(9)), Promise("later", "b", 4, at(11), at(12)))
    book = Book(at(0), GAP, 1, (Span(2, at(0)), Span(2, at(11))), promises)
    assert book.lacking() == {"open": 1}
    assert [book.most_to_take(tenant, at(9)) for tenant in "abc"] == [0, 2, 0]
