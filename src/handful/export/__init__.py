"""Distilling a model into a small stock classifier, with ONNX."""

from handful.errors import require


def require_onnx() -> None:
    """Call it before importing this package's modules, which need the extra."""
    for module in ("onnx", "onnxruntime", "onnxscript"):
        require(module, extra="export", purpose="An export")
