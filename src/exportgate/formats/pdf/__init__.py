"""PDF, written with fpdf2 and encrypted with pypdf. Both are imported only when they are needed."""

from exportgate.formats.pdf.format import Pdf

__all__ = ["Pdf"]
