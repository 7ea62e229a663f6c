"""The rules. Planners look at a whole module first; then each node goes to the first of its rules that takes it."""

from collections.abc import Callable

import libcst as cst

from a2a_db.codemod.rewrite import Rewrite, Rule
from a2a_db.codemod.rules import (
    applications,
    calls,
    cards,
    classes,
    enums,
    errors,
    fields,
    frameworks,
    models,
    names,
    parts,
    stores,
    streaming,
)

PLANNERS: tuple[Callable[[Rewrite], None], ...] = (
    names.check_imports,
    classes.check,
    enums.check,
    frameworks.check,
    cards.plan,
    applications.plan,
    stores.plan,
    streaming.plan,
)

RULES: dict[type, tuple[Rule, ...]] = {
    cst.Call: (
        parts.build,
        parts.is_instance,
        parts.has_attribute,
        errors.build,
        enums.by_value,
        cards.build,
        models.build,
        models.pydantic_call,
        stores.build,
        calls.helper,
        calls.adapt,
        fields.read,
    ),
    cst.Attribute: (enums.member, enums.value_of, names.reference, errors.unwrap, fields.read),
    cst.Name: (names.reference,),
    cst.Assign: (fields.assign,),
    cst.Comparison: (parts.kind_test, enums.comparison, fields.none_comparison),
    cst.BooleanOperation: (parts.without_root_test,),
    cst.IfExp: (parts.either_form,),
    cst.BinaryOperation: (names.union,),
    cst.SimpleString: (names.in_string,),
    cst.MatchValue: (enums.pattern,),
}
