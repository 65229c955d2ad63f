import pytest
from hypothesis import given
from hypothesis import strategies as st

from twinloop.hardware.arm import registers as r
from twinloop.hardware.arm.packets import Instruction, Packet, split_packets, sync_write

packets = st.builds(Packet, st.integers(0, 254), st.integers(0, 255), st.binary(max_size=30))


def test_packets_worked_by_hand_from_the_protocol():
    assert Packet(1, Instruction.PING).encode().hex(" ") == "ff ff 01 02 01 fb"
    goals = {1: r.GOAL.encode(2048), 2: r.GOAL.encode(1024)}
    assert sync_write(42, goals).encode().hex(" ") == "ff ff fe 0a 83 2a 02 01 00 08 02 00 04 39"


@given(st.lists(packets, max_size=5))
def test_a_stream_splits_into_the_packets_that_made_it(sent):
    assert split_packets(b"".join(packet.encode() for packet in sent)) == (sent, b"")


@given(st.binary(max_size=60))
def test_whatever_is_found_in_noise_is_really_there(noise):
    found, rest = split_packets(b"\xff\xff" + noise)
    assert all(packet.encode() in b"\xff\xff" + noise for packet in found)
    assert (b"\xff\xff" + noise).endswith(rest)


def test_no_flipped_bit_passes_for_a_reply_of_the_size_that_was_asked_for():
    first, second = Packet(1, 0, bytes(range(8))), Packet(2, 0, b"\x10\x08")
    for bit in range(8 * len(first.encode())):
        damaged = bytearray(first.encode())
        damaged[bit // 8] ^= 1 << bit % 8
        # A length that is one too long takes in the next header, and fools the checksum.
        (found,) = split_packets(bytes(damaged) + second.encode())[0]
        assert found == second or len(found.parameters) == 9


@pytest.mark.parametrize(
    ("register", "value", "wire"),
    [(r.OFFSET, -273, "1109"), (r.SPEED, -50, "3280"), (r.LOAD, -1000, "e807"), (r.ID, 6, "06")],
)
def test_negative_values_are_sign_and_magnitude(register, value, wire):
    assert register.encode(value).hex() == wire
    assert register.decode(bytes.fromhex(wire), register.address) == value


def test_an_offset_of_the_older_lerobot_files_cannot_be_sent():
    with pytest.raises(OverflowError):
        r.OFFSET.encode(3052)


@pytest.mark.parametrize(
    ("ticks", "stored"), [(2047.4, 2047), (2047.6, -2047), (-2048, -2047), (4000, -96)]
)
def test_an_offset_near_half_a_turn_fits_its_register(ticks, stored):
    assert r.OFFSET.decode(r.OFFSET.encode(r.storable_offset(ticks)), r.OFFSET.address) == stored
