// Writes crash.log: two QuickFIX sessions joined in memory, of which the sender dies and replays.
//   g++ -std=c++14 -w record_crash.cpp -lquickfix -lpthread -o record_crash
//   ./record_crash scratch && cp scratch/log/FIX.4.4-DESK-VENUE.messages.current.log crash.log
#include <quickfix/Application.h>
#include <quickfix/FileLog.h>
#include <quickfix/FileStore.h>
#include <quickfix/Session.h>

#include <deque>
#include <memory>
#include <unistd.h>

using std::string;
using std::to_string;

struct Wire : FIX::Responder {
  std::deque<string> queued;
  bool send(const string& message) override { queued.push_back(message); return true; }
  void disconnect() override { queued.clear(); }
};

// Accepts every order, and fills those in 005930.
struct Venue : FIX::NullApplication {
  int orders = 0, reports = 0;

  void fromApp(const FIX::Message& order, const FIX::SessionID& session) throw() override {
    ++orders;
    report(order, session, false);
    if (order.getField(55) == "005930") report(order, session, true);
  }

  void report(const FIX::Message& order, const FIX::SessionID& session, bool fill) {
    FIX::Message reply;
    reply.getHeader().setField(35, "8");
    for (int tag : {11, 15, 38, 44, 54, 55}) reply.setField(tag, order.getField(tag));
    reply.setField(37, "V" + to_string(orders));
    reply.setField(17, "E" + to_string(++reports));
    reply.setField(150, fill ? "F" : "0");
    reply.setField(39, fill ? "2" : "0");
    reply.setField(14, fill ? order.getField(38) : "0");
    if (fill) reply.setField(32, order.getField(38)), reply.setField(31, order.getField(44));
    FIX::Session::sendToTarget(reply, session);
  }
};

int main(int, char** arguments) {
  const string folder = arguments[1];
  const char* symbols[] = {"000660", "035420", "051910", "005930", "068270", "105560", "207940", "005380"};
  FIX::FileStoreFactory store(folder + "/store");
  FIX::FileLogFactory log(folder + "/log");
  FIX::DataDictionaryProvider dictionaries;
  FIX::TimeRange always(FIX::UtcTimeOnly(0, 0, 0), FIX::UtcTimeOnly(0, 0, 0));
  FIX::NullApplication strategy;
  Venue exchange;
  Wire up, down;
  FIX::Session venue(exchange, store, FIX::SessionID("FIX.4.4", "VENUE", "DESK"), dictionaries, always, 0, nullptr);
  std::unique_ptr<FIX::Session> desk;

  auto deliver = [](Wire& wire, FIX::Session& to) {
    for (; !wire.queued.empty(); usleep(2000)) {
      string message = wire.queued.front();
      wire.queued.pop_front();
      to.next(message, FIX::UtcTimeStamp());
    }
  };
  auto settle = [&] { while (!up.queued.empty() || !down.queued.empty()) deliver(up, venue), deliver(down, *desk); };
  auto start = [&] {
    desk.reset(new FIX::Session(strategy, store, FIX::SessionID("FIX.4.4", "DESK", "VENUE"), dictionaries, always, 30, &log));
    desk->setResponder(&up);
    venue.setResponder(&down);
    desk->next();
    settle();
  };
  auto send = [&](const string& run, int offset) {
    FIX::Message order;
    order.getHeader().setField(35, "D");
    order.setField(11, run + "-" + to_string(offset));
    order.setField(15, "KRW");
    order.setField(38, to_string(10 * offset));
    order.setField(40, "2");
    order.setField(44, to_string(50000 + 1000 * offset));
    order.setField(54, offset % 2 ? "1" : "2");
    order.setField(55, symbols[offset - 1]);
    desk->send(order);
  };

  start();
  for (int offset = 1; offset <= 4; ++offset) send("A", offset), settle();
  send("A", 5);  // reaches the venue, whose answer is lost
  deliver(up, venue);
  send("A", 6);  // never arrives
  up.queued.clear();
  desk.reset();
  venue.disconnect();
  sleep(2);

  start();  // from the checkpoint after offset 2
  for (int offset = 3; offset <= 8; ++offset) send("B", offset), settle();
}
