from app.core.fields import Input, Sentence
from ml.grading.grades import Grade


class Override(Input):
    grade: Grade
    why: Sentence
