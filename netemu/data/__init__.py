"""Rows of data: files, named sets and generators, and their split among agents."""

NAMED = {
    "synthetic": "generated for the problem's kind; uneven across agents and well conditioned",
    "paper-synthetic": "the row-only paper's: 20 rows an agent in 10 dimensions, gradient noise",
    "breast-cancer": "569 × 30, two classes; comes with scikit-learn",
    "digits": "1,797 × 64, ten classes; comes with scikit-learn",
    "banknote": "1,372 × 4, two classes; downloaded once",
    "a9a": "32,561 × 123, two classes; downloaded once",
    "ijcnn1": "49,990 × 22, two classes; downloaded once",
    "mnist": "60,000 × 784 and 10,000 test rows, ten classes; downloaded once",
}
