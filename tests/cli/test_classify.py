import json
import subprocess


def lines(*rows):
    return "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows)


def results(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_each_row_gets_its_result_in_order_and_nothing_is_stored(tingchao, home):
    rows = lines(
        {"text": "支持夜市搬迁，新场地很好", "target": "夜市搬迁"},
        {"text": "这个价钱,我觉得还行ok"},
        {"text": "這個價錢，我覺得還行ＯＫ//@某人:难听的话"},
        {"text": "转发微博"},
    )
    targeted, plain, traditional, bare = results(tingchao("classify", "-", input=rows))
    assert list(targeted) == ["bullying", "danger", "emotion", "ethics", "category", "stance", "labels"]
    assert [stance["target"] for stance in targeted["stance"]] == ["夜市搬迁"]
    assert traditional == plain
    assert bare["bullying"] is None
    assert not home.exists()


def test_a_bad_row_keeps_its_place_and_fails_the_command(tingchao):
    done = tingchao("classify", "-", input='{"txt": "错"}\n{broken\n\n{"text": "你好"}\n', check=False)
    assert [result.get("line") for result in results(done)] == [1, 2, None]
    assert done.returncode == 1


def test_a_table_from_a_spreadsheet_reads_like_json_lines(tingchao, tmp_path):
    (tmp_path / "rows.csv").write_bytes("Text;Target\r\n早该搬了，每天一地油;夜市搬迁\r\n".encode("gbk"))
    piped = tingchao("classify", "-", input=lines({"text": "早该搬了，每天一地油", "target": "夜市搬迁"}))
    assert tingchao("classify", "rows.csv").stdout == piped.stdout


def test_a_caller_gets_each_answer_before_sending_the_next(tingchao):
    process = tingchao.start("classify", "-", stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    for text in ("你好", "再见"):
        process.stdin.write(lines({"text": text}).encode())
        assert json.loads(process.stdout.readline())["bullying"]
    assert process.communicate(timeout=60)[0] == b""
    assert process.returncode == 0
