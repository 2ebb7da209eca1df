"""An encoder in PyTorch, on one thread: python in_torch.py large|labse

It needs `torch` and `transformers`, not qeserve.
"""

import sys

import torch
from measuring import report
from transformers import AutoModel, AutoTokenizer

REPOSITORIES = {"large": "FacebookAI/xlm-roberta-large", "labse": "sentence-transformers/LaBSE"}
BATCH = 8


@torch.inference_mode()
def main(name: str) -> None:
    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(REPOSITORIES[name])
    model = AutoModel.from_pretrained(REPOSITORIES[name])

    def encode(rows: list[list[str]]) -> torch.Tensor:
        """A vector for each row, in batches of like length, which is the peer's best case."""
        order = torch.tensor([len(tokenizer(*row)["input_ids"]) for row in rows]).argsort()
        vectors = torch.empty(len(rows), model.config.hidden_size)
        for batch in order.split(BATCH):
            sides = map(list, zip(*(rows[n] for n in batch), strict=True))
            inputs = tokenizer(*sides, padding=True, return_tensors="pt")
            vectors[batch] = model(**inputs).pooler_output
        return vectors

    def joined(pairs: list) -> list[float]:
        """CometKiwi's encoder without its small head, so the numbers mean nothing."""
        return encode(pairs)[:, 0].tolist()

    def cosine(pairs: list) -> list[float]:
        vectors = encode([[text] for pair in pairs for text in pair])
        return torch.cosine_similarity(vectors[::2], vectors[1::2]).tolist()

    report(
        joined if name == "large" else cosine,
        weight_megabytes=sum(weights.nbytes for weights in model.parameters()) / 1e6,
        version=torch.__version__,
    )


if __name__ == "__main__":
    main(sys.argv[1])
