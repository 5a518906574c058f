"""The hand-written steps of torch's history, under the names that gate 4 asks for.

A step that is given through `on_json` also applies the other functions of its version,
so that pt2kit need not walk the program for them. Each therefore leaves alone what has
its result's form already, as nightly builds also need.
"""

from pt2kit.migrate.json_program import on_json
from pt2kit.migrate.releases import LATEST
from pt2kit.migrate.report import Report
from pt2kit.migrate.steps import torch_2_4, torch_2_5, torch_2_6, torch_2_7

_UNREAD = Report(LATEST)  # `dumps` finds a loss by reading its result back

upgrade_OptionalTensorArgument_to_5_3 = torch_2_4.wrap_name
upgrade_ExportedProgram_to_5_3 = on_json(torch_2_4.up)
downgrade_ExportedProgram_from_5_3 = on_json(torch_2_4.down, _UNREAD)

upgrade_ExportedProgram_to_7_3 = on_json(torch_2_5.up)
downgrade_ExportedProgram_from_7_3 = on_json(torch_2_5.down, _UNREAD)

upgrade_Argument_to_8_2 = torch_2_6.none_as_true
upgrade_OptionalTensorArgument_to_8_2 = torch_2_6.none_as_true
upgrade_ConstantValue_to_8_2 = torch_2_6.none_as_true
upgrade_InputToConstantInputSpec_to_8_2 = torch_2_6.bool_as_bool
upgrade_ExportedProgram_to_8_2 = on_json(torch_2_6.up)
downgrade_ExportedProgram_from_8_2 = on_json(torch_2_6.down, _UNREAD)

upgrade_ExportedProgram_to_8_7 = on_json(torch_2_7.up)
downgrade_ExportedProgram_from_8_7 = on_json(torch_2_7.down, _UNREAD)
