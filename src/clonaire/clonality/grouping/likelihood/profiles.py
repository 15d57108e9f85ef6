"""The record that stands for a read, or for the ancestor of a group of reads, and how reads become one."""

import numpy as np

from clonaire.annotation.junction_summary import has_tail
from clonaire.annotation.layout import ANCHOR, FOUND, FRAME_WIDTH, NAIVE_WIDTH, TAIL
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Words
from clonaire.kernels.bits import HIGH, KNOWN, LOW, ONE, ZERO, fill_planes
from clonaire.kernels.jit import Record, Records, kernel, record_type, records

V_WORDS, WORDS = ANCHOR // 64, FRAME_WIDTH // 64
SHORTEST_JUNCTION = 6
_EACH_BYTE = np.uint64(0x0101010101010101)
DEPTHS = np.array([0.01, 0.025, 0.05, 0.08, 0.12, 0.18])

PROFILE = record_type(
    planes=(np.uint64, (3, WORDS)),  # The bases of the frame: V up to ANCHOR, then the junction and the tail.
    length=np.int16,  # Of the junction and the tail; 0 for a read that cannot be grouped.
    locus=np.int16,
    v=np.int16,
    template=np.int16,  # The allele that the read was aligned to.
    depth=np.int16,  # How mutated the read is, or a group's reads are, as a class between DEPTHS.
    doubt=np.float32,  # The share of junction bases that a consensus may have wrong.
    # `weighing` sets the rest, and `v` again, as `junction_summary` describes them.
    v_rarity=np.float32,
    mutated=np.float32,
    odds=np.float32,
    naive=(np.uint8, NAIVE_WIDTH),
    is_weighed=np.bool_,
)


def from_frames(frames: Records) -> Records:
    profiles = records(PROFILE, frames.size)
    _copy_frames(frames, profiles)
    return profiles


@kernel
def _copy_frames(frames: Records, profiles: Records) -> None:
    for row in range(frames.size):
        frame, profile = frames[row], profiles[row]
        junction = frame.j_anchor + 3 - ANCHOR
        if frame.failure == FOUND and junction >= SHORTEST_JUNCTION:
            profile.length, profile.locus = junction + TAIL, frame.locus
            profile.v = profile.template = frame.template
            end = min(ANCHOR + junction + TAIL * has_tail(frame), frame.j_end)
            fill_planes(frame.bases[:end], profile.planes, 0)
            for word in range(V_WORDS):
                before = min(max(frame.v_start - 64 * word, 0), 64)
                for plane in range(3):
                    profile.planes[plane, word] &= ~low_bits(before)


@kernel
def low_bits(count: int) -> np.uint64:
    return ~ZERO if count >= 64 else (ONE << np.uint64(count)) - ONE


@kernel
def base_at(profile: Record, site: int) -> int:
    word, bit = np.uint64(site >> 6), np.uint64(site & 63)
    high, low = profile.planes[HIGH, word] >> bit & ONE, profile.planes[LOW, word] >> bit & ONE
    return np.int64(high + high + low) if profile.planes[KNOWN, word] >> bit & ONE else N  # type: ignore[return-value]


@kernel
def unpack(profile: Record, first_word: int, count: int, bases: Bytes) -> None:
    """`base_at` for many sites, eight at a time. `bases` needs room for a multiple of eight."""
    for byte in range((count + 7) // 8):
        word, shift = np.uint64(first_word + (byte >> 3)), np.uint64(8 * (byte & 7))
        high, low = _spread(profile.planes[HIGH, word] >> shift), _spread(profile.planes[LOW, word] >> shift)
        known = _spread(profile.planes[KNOWN, word] >> shift)
        codes = (high << ONE | low) & known * np.uint64(3) | (known ^ _EACH_BYTE) << np.uint64(2)
        for at in range(8):
            bases[np.uint64(8 * byte + at)] = codes >> np.uint64(8 * at)


@kernel
def _spread(bits: np.uint64) -> np.uint64:
    """Each of the lowest eight bits becomes the lowest bit of a byte."""
    alone = (bits & np.uint64(255)) * _EACH_BYTE & np.uint64(0x8040201008040201)
    return np.uint64((alone + np.uint64(127) * _EACH_BYTE) >> np.uint64(7) & _EACH_BYTE)


@kernel
def differences(first: Record, second: Record, word: int) -> np.uint64:
    """The sites of one word at which two profiles or alleles have different known bases."""
    ours, theirs = first.planes, second.planes
    differing = ours[HIGH, word] ^ theirs[HIGH, word] | ours[LOW, word] ^ theirs[LOW, word]
    return np.uint64(differing & ours[KNOWN, word] & theirs[KNOWN, word])


@kernel
def has_v(profile: Record) -> bool:
    """Whether V is known by its bases, and not by a call alone."""
    known = ZERO
    for word in range(V_WORDS):
        known |= profile.planes[KNOWN, word]
    return bool(known != ZERO)


def hash_profiles(profiles: Records) -> Words:
    """As [kind, profile]. The first is equal for reads that the model cannot tell apart.

    Bases beyond the tail may yet have swayed their weighing a little, which the second shows.
    """
    hashes = np.empty((2, profiles.size), np.uint64)
    _hash_profiles(profiles, hashes)
    return hashes


@kernel
def _hash_profiles(profiles: Records, hashes: Words) -> None:
    for row in range(profiles.size):
        profile = profiles[row]
        call = (profile.v << 16) + (int(1000 * profile.v_rarity) << 32)
        state = mix(np.uint64(profile.length + (profile.template << 16 if has_v(profile) else call)))
        for plane in range(3):
            for word in range(WORDS):
                state = mix(state ^ profile.planes[plane, word])
        weighing = np.uint64(profile.v)
        for figure in (profile.v_rarity, profile.odds, profile.mutated):
            weighing = mix(weighing + np.uint64(int(1e7 * figure)))
        for at in range(min(profile.length, NAIVE_WIDTH)):
            weighing = weighing * np.uint64(257) + np.uint64(profile.naive[at])
        hashes[0, row], hashes[1, row] = state, mix(weighing)


@kernel
def mix(word: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.uint64(word ^ word >> np.uint64(31))
