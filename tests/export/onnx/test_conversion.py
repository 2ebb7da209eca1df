import numpy as np
import tf2onnx

from qeserve_export.architectures import aligned
from qeserve_export.onnx import conversion


def test_the_piece_table_is_exported_without_passing_through_tf2onnx(monkeypatch):
    """tf2onnx would take about a hundred times the table's size in memory."""
    from_function, sizes = tf2onnx.convert.from_function, []

    def measured(*arguments, **options):
        converted = from_function(*arguments, **options)
        sizes.append(converted[0].ByteSize())
        return converted

    monkeypatch.setattr(tf2onnx.convert, "from_function", measured)
    table = np.random.default_rng(0).integers(256, size=(200_000, 6), dtype=np.uint8)
    model = aligned.aligned(aligned.Settings(meaning_bytes=4, units=3), table)
    files = conversion.graph_files(model)
    [size] = sizes
    assert size < table.nbytes
    assert files["table0.bin"] == table.tobytes()
