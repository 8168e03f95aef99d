import openpyxl
import pytest

from shmlib.classroom import read_class_list

CLASS = {"007": "Zoë Müller", "s12": "José Ó Néill"}


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "class.csv"
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("id,name\n007,Zoë Müller\ns12,José Ó Néill\n", "utf-8-sig"),
        (
            "Class of 2027\r\n\r\nName;Student No.\r\nZoë Müller;007\r\n;\r\nJosé Ó Néill;s12",
            "cp1252",
        ),
        ("Surname\tFirst name\tUsername\nMüller\tZoë\t 007\nÓ Néill\tJosé\ts12\n", "utf-16"),
        ("Name,ID number,Email\nZoë Müller,007,z@a.org\nJosé Ó Néill,s12,j@a.org", "utf-8"),
        ("Name,ID number,Login\nZoë Müller,,007\nJosé Ó Néill,,s12", "utf-8"),
    ],
)
def test_lists_as_people_save_them(tmp_path, text, encoding):
    assert read_class_list(saved(tmp_path, text, encoding)).to_dict() == CLASS


def test_a_workbook_with_numbers_for_ids_and_no_names(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Student ID"], [20270001], [20270002]):
        book.active.append(row)
    book.save(tmp_path / "class.xlsx")
    assert read_class_list(tmp_path / "class.xlsx").to_dict() == {"20270001": "", "20270002": ""}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s1\ns2\n", "no column is headed"),
        ("id,name\n", "lists 0 students"),
        ("id\n" + "\n".join(map(str, range(2001))), "lists 2,001 students"),
        ("id,name\ns1,Ann\n,Bob\n", "row 3 has ''"),
        ("id\n../s1\n", "row 2 has '../s1'"),
        ("id\n2.02701E+11\n", "row 2 has"),
        ("id\nab1\nx\nAB1\n", "rows 2 and 4 share"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_list_is_refused_by_name_and_row(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"class.csv: .*{message}"):
        read_class_list(saved(tmp_path, text))
