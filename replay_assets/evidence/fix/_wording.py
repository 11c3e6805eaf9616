"""The caveats' sentences, in English and Korean. `{n}` is a count and `{where}` the first case's file and line."""

_SETTLE_EN = (
    " No duplicate is reported for them; --offset-tag, --offset-pattern or the sender's checkpoint would settle it."
)
_SETTLE_KO = (
    " 중복으로 보고하지 않았습니다. --offset-tag, --offset-pattern 또는 송신 측 체크포인트로 판별할 수 있습니다."
)
_RENUMBERED_EN = " Offsets in the reports are therefore positions in the log, not the sender's own."
_RENUMBERED_KO = " 이 때문에 보고서의 오프셋은 송신 프로세스의 값이 아니라 로그에서의 순번입니다."

WORDING = {
    "overlap_short": (
        "After a restart, orders repeat earlier ones, but too few to tell a replay from chance ({n} from {where})."
        + _SETTLE_EN,
        "재시작 뒤의 주문 {n}건({where}부터)이 앞선 주문과 같지만, 건수가 적어 재전송인지 우연인지 알 수 없어"
        + _SETTLE_KO,
    ),
    "overlap_uniform": (
        "After a restart, orders repeat earlier ones, but are too uniform to tell a replay from an algorithm's equal "
        "slices ({n} from {where})." + _SETTLE_EN,
        "재시작 뒤의 주문 {n}건({where}부터)이 앞선 주문과 같지만, 서로 너무 비슷해 재전송인지 분할 주문인지 알 수 "
        "없어" + _SETTLE_KO,
    ),
    "overlap_partial": (
        "After a restart, orders repeat earlier ones, but stop matching before the earlier run's end ({n} from "
        "{where})." + _SETTLE_EN,
        "재시작 뒤의 주문 {n}건({where}부터)이 앞선 주문과 같지만, 이전 실행의 끝에 이르기 전에 달라져" + _SETTLE_KO,
    ),
    "overlap_routine": (
        "After a Logout or on another day, a run repeats an earlier one from its start, as a script or a daily "
        "basket does ({n} from {where}). No duplicate is reported; if it was a replay, give --crashed-at.",
        "로그아웃한 뒤 또는 다른 날에 이전 실행의 주문 {n}건({where}부터)이 처음부터 다시 나갔습니다. 정기 주문일 수 "
        "있어 중복으로 보고하지 않았습니다. 재전송이었다면 --crashed-at을 지정하십시오.",
    ),
    "paired_by_content": (
        "The log has no offsets, so messages were paired by content: a restart began with the orders that the run "
        "before it ended with ({n} from {where}). Confirm them at the venue before you cancel.",
        "로그에 오프셋이 없어 내용으로 짝을 지었습니다. 재시작 직후의 주문 {n}건({where}부터)이 그 전에 보낸 주문과 "
        "순서까지 같습니다. 취소하기 전에 거래소에서 확인하십시오.",
    ),
    "crash_time_assumed": (
        "The crash time is taken to be the sender's last message before the restart, and the checkpoint to be just "
        "before the first order replayed.",
        "장애 시각은 재시작 전 송신 프로세스의 마지막 메시지 시각으로, 체크포인트는 처음 재전송된 주문의 직전으로 "
        "추정했습니다.",
    ),
    "checkpoint_unknown": (
        "No order follows the crash, so the checkpoint is unknown: a restart may still replay orders.",
        "장애 뒤에 나간 주문이 없어 체크포인트를 알 수 없습니다. 재시작하면 주문이 다시 나갈 수 있습니다.",
    ),
    "other_replays": (
        "Other restarts replay orders too ({n}, first at {where}). Duplicates and the plan cover them all; "
        "--crashed-at picks the crash that is described.",
        "주문을 재전송한 재시작이 {n}번 더 있습니다(처음은 {where}). 중복 내역과 복구 계획에는 모두 들어 있으며, "
        "--crashed-at으로 설명할 장애를 고를 수 있습니다.",
    ),
    "abrupt_restart": (
        "The sender came back without having logged out ({n}, first at {where}), which may be a reconnect or a "
        "crash. No replay was found; --crashed-at marks a crash.",
        "송신 측이 로그아웃 없이 다시 접속한 적이 {n}번 있습니다(처음은 {where}). 단순 재접속일 수도, 장애일 수도 "
        "있으며 재전송은 찾지 못했습니다. 장애였다면 --crashed-at을 지정하십시오.",
    ),
    "without_offset": (
        "Some order messages carry no offset and were not checked for duplicates ({n}, first at {where})."
        + _RENUMBERED_EN,
        "오프셋이 없는 주문 메시지 {n}건(처음은 {where})은 중복 여부를 확인하지 못했습니다." + _RENUMBERED_KO,
    ),
    "offset_clash": (
        "Some offsets come back with a different order, which is no duplicate ({n}, first at {where})."
        + _RENUMBERED_EN,
        "같은 오프셋으로 다른 주문이 나간 경우가 {n}건 있으며(처음은 {where}) 중복으로 세지 않았습니다."
        + _RENUMBERED_KO,
    ),
    "id_collision": (
        "A ClOrdID was used again for a different order ({n}, first at {where}). That is a collision, not a "
        "duplicate: identify such an order by its OrderID before you act on it.",
        "같은 ClOrdID가 다른 주문에 다시 쓰인 경우가 {n}건 있습니다(처음은 {where}). 중복이 아니라 ID 충돌이므로, "
        "조치하기 전에 OrderID로 주문을 확인하십시오.",
    ),
    "id_repeated": (
        "An order went out again with the same ClOrdID and terms outside any replay ({n}, first at {where}). It is "
        "not counted as a duplicate; check whether it was meant.",
        "재전송 구간 밖에서 ClOrdID와 내용이 같은 주문이 {n}건 다시 나갔습니다(처음은 {where}). 중복으로 세지 "
        "않았으니 의도한 주문인지 확인하십시오.",
    ),
    "gap_filled": (
        "Some orders were gap-filled instead of resent and have no answer ({n}, first at {where}). The venue "
        "probably never got them.",
        "다시 보내지 않고 갭필(GapFill)로 건너뛴 주문 {n}건에 응답이 없습니다(처음은 {where}). 거래소에 도달하지 "
        "않았을 가능성이 큽니다.",
    ),
    "verdict_withheld": (
        "Where one run sent a ClOrdID twice and the first got no answer, the later verdict is left out too ({n}, "
        "first at {where}).",
        "한 실행에서 같은 ClOrdID를 거듭 보냈는데 앞의 것에 응답이 없어, 뒤의 응답 {n}건도 반영하지 "
        "않았습니다(처음은 {where}).",
    ),
    "target_guessed": (
        "Some refused cancels and replaces name an unknown ID, and were matched to the only earlier order that fits "
        "({n}, first at {where}). Confirm that order before you act on it.",
        "알 수 없는 ID를 가리켜 거부된 취소·정정 {n}건은 조건이 맞는 유일한 이전 주문의 것으로 추정했습니다(처음은 "
        "{where}). 조치하기 전에 그 주문이 맞는지 확인하십시오.",
    ),
    "target_unknown": (
        "Some cancels and replaces that were not accepted name no order in the log ({n}, first at {where}). The plan "
        "has no step for the orders they meant, which may still be live: check those in {names}.",
        "접수되지 않은 취소·정정 {n}건은 로그에서 대상 주문을 찾을 수 없습니다(처음은 {where}). 그 주문은 아직 살아 "
        "있을 수 있고 복구 계획에는 없으니, 해당 종목({names})의 주문을 확인하십시오.",
    ),
    "fills_missing": (
        "For some orders the venue's CumQty is above the fills in the log ({n}, first at {where}). Their open "
        "quantity is smaller than shown.",
        "주문 {n}건은 거래소의 누적 체결 수량이 로그의 체결 합계보다 많습니다(처음은 {where}). 실제 잔량은 표시된 "
        "것보다 적습니다.",
    ),
    "stray_reports": (
        "Some acceptances, fills or busts belong to no order or fill in the log and are left out ({n}, first at "
        "{where}). An earlier log file may be missing.",
        "로그의 어느 주문이나 체결에도 속하지 않는 접수·체결·체결 취소 {n}건을 제외했습니다(처음은 {where}). 이전 "
        "로그 파일이 빠졌을 수 있습니다.",
    ),
    "orders_left_out": (
        "Some orders lack a symbol, side or quantity and are left out, though the venue did not refuse them ({n}, "
        "first at {where}).",
        "종목, 매매 구분 또는 수량이 없는 주문 {n}건은 거래소가 거부하지 않았지만 분석에서 제외했습니다(처음은 "
        "{where}).",
    ),
    "order_types_unread": (
        "List, multileg and cross orders are not read, and the log has some ({n}).",
        "리스트, 멀티레그, 크로스 주문 메시지 {n}건은 읽지 않았습니다.",
    ),
    "incomplete_messages": (
        "Some messages are cut short or damaged and were skipped ({n}). An order or a fill may be among them.",
        "잘리거나 손상된 메시지 {n}건을 건너뛰었습니다. 그 가운데 주문이나 체결이 있을 수 있습니다.",
    ),
    "several_currencies": (
        "The orders are in several currencies ({names}), so a total of their amounts is in none.",
        "주문의 통화가 여러 가지({names})여서 금액 합계는 어느 한 통화의 값이 아닙니다.",
    ),
    "policy_assumed": (
        "A FIX log does not show commit_every or signals that were never sent. The ID rule, the safety multiple "
        "({multiple}) and the rounding ({rounding} s) in policy.json are defaults.",
        "FIX 로그로는 commit_every와 보내지 않은 시그널을 알 수 없습니다. policy.json의 ID 규칙, 안전 "
        "배수({multiple}), 올림 단위({rounding}초)는 기본값입니다.",
    ),
}
