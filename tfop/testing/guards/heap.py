"""Gives each new tensor a guarded block."""

from __future__ import annotations

import ctypes
import mmap
from collections.abc import Callable
from dataclasses import dataclass, field

import tensorflow as tf

from tfop.testing import memory_fill
from tfop.testing.guards import Unavailable, allocator, faults
from tfop.testing.guards.block import Block, Stray

_ALIGNMENT = 64
# Nothing is freed. Linux allows a process 65,530 mappings, and a block takes two or three.
_MOST_BLOCKS, _MOST_BYTES = 16_000, 4 << 30


@dataclass
class Layout:
    """How new blocks are made, and those that were."""

    flush_with_start: bool = False
    fill: int = memory_fill.FILLS[0]
    # Single blocks may get another byte in their margins. The keys are places in `blocks`.
    other_fills: dict[int, int] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)


class Heap:
    def __init__(self, on_full: Callable[[], None], on_runaway: Callable[[], None]) -> None:
        """The two are called from inside a kernel that cannot go on, and should end the process."""
        self.layout = Layout()
        self._on_full, self._on_runaway = on_full, on_runaway
        self._blocks: list[Block] = []
        self._bytes = 0
        faults.handle_with(self._mend)
        allocator.redirect(self._allocate)
        self._test()

    @property
    def share_used(self) -> float:
        return max(len(self._blocks) / _MOST_BLOCKS, self._bytes / _MOST_BYTES)

    def _allocate(self, alignment: int, size: int) -> int:
        layout = self.layout
        self._bytes += size
        fill = layout.other_fills.get(len(layout.blocks), layout.fill)
        alignment = min(max(alignment, _ALIGNMENT), mmap.PAGESIZE)
        try:
            if self.share_used > 1:
                raise MemoryError
            block = Block(max(size, 1), alignment, layout.flush_with_start, fill)
        except MemoryError:
            self._on_full()
            return 0
        # This fill is always the same, so that an unwritten output does not pass for a stray read.
        ctypes.memset(block.address, memory_fill.FILLS[0], size)
        self._blocks.append(block)
        layout.blocks.append(block)
        return block.address

    def _mend(self, address: int) -> bool:
        block = next((each for each in reversed(self._blocks) if each.is_guarded_at(address)), None)
        if block and block.let_through(address):
            return True
        self._on_runaway()
        return False

    def block_of(self, tensor: tf.Tensor) -> Block | None:
        """Searches the present layout. It finds none for strings, whose array is a copy."""
        try:
            address = tf.reshape(tensor, [-1])._numpy().ctypes.data
        except (AttributeError, tf.errors.OpError):
            return None
        return next((block for block in self.layout.blocks if block.holds(address)), None)

    def _test(self) -> None:
        block = self.block_of(tf.raw_ops.Empty(shape=[_ALIGNMENT // 4], dtype=tf.int32))
        if not block:
            raise Unavailable("new tensors do not land between them")
        ctypes.string_at(block.address + _ALIGNMENT, 1)
        ctypes.memset(block.address + _ALIGNMENT + 1, 0, 1)
        ctypes.memset(block.address - 1, 0, 1)
        planted = [Stray(_ALIGNMENT, False), Stray(_ALIGNMENT + 1, True), Stray(-1, True)]
        if list(block.strays()) != planted:
            raise Unavailable("they miss a stray access that was made to test them")
