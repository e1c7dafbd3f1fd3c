// An omniORB server for echo.idl. It prints its reference.
#include <iostream>
#include <sstream>
#include <string>

#include "echo.hh"

using namespace Sample;

class Server : public POA_Sample::Echo {
  std::string own_name;
  CORBA::Long own_rings = 0;

 public:
  // Where calls of echoLong are forwarded, and the reference that does so.
  Echo_var target, forwarder;

  char* name() override { return CORBA::string_dup(own_name.c_str()); }
  void name(const char* value) override { own_name = value; }
  CORBA::Long rings() override { return own_rings; }

  Numbers echoNumbers(const Numbers& value) override { return value; }
  CORBA::Long echoLong(CORBA::Long value) override {
    if (!CORBA::is_nil(target)) throw omniORB::LOCATION_FORWARD(Sample::Echo::_duplicate(target), false);
    return value;
  }
  CORBA::LongDouble echoLongDouble(CORBA::LongDouble value) override { return value; }
  char* echoString(const char* value) override { return CORBA::string_dup(value); }
  CORBA::WChar echoWchar(CORBA::WChar value) override { return value; }
  CORBA::WChar* echoWstring(const CORBA::WChar* value) override { return CORBA::wstring_dup(value); }
  Money echoMoney(const Money& value) override { return value; }
  Colour echoColour(Colour value) override { return value; }
  Points* echoPoints(const Points& value) override { return new Points(value); }
  Octets* echoOctets(const Octets& value) override { return new Octets(value); }
  Rows* echoRows(const Rows& value) override { return new Rows(value); }
  Grid_slice* echoGrid(const Grid value) override { return Grid_dup(value); }
  Shape* echoShape(const Shape& value) override { return new Shape(value); }
  Choice* echoChoice(const Choice& value) override { return new Choice(value); }
  Maybe echoMaybe(const Maybe& value) override { return value; }
  Tree* echoTree(const Tree& value) override { return new Tree(value); }
  CORBA::Any* echoAny(const CORBA::Any& value) override { return new CORBA::Any(value); }
  CORBA::TypeCode_ptr typeOf(const CORBA::Any& value) override { return value.type(); }
  CORBA::Object_ptr echoObject(CORBA::Object_ptr value) override { return CORBA::Object::_duplicate(value); }

  char* describe(const Numbers& numbers, CORBA::LongDouble large, const Money& money, const CORBA::WChar* wide,
                 const CORBA::Any& boxed) override {
    const Point* point = nullptr;
    CORBA::String_var sum = money.to_string();
    std::ostringstream text;
    text << numbers.s << ' ' << numbers.ull << ' ' << numbers.f << ' ' << large << ' ' << sum.in() << ' '
         // cppcheck-suppress nullPointer ; the operator of Any sets it
         << static_cast<long>(wide[0]) << ' ' << ((boxed >>= point) ? point->label.in() : "no point");
    return CORBA::string_dup(text.str().c_str());
  }
  CORBA::Long swap(CORBA::Long first, char*& second, Point_out third) override {
    third = new Point{1, 0.5, second};
    second = CORBA::string_dup("swapped");
    return -first;
  }
  void refuse() override { throw Refused(green, "not today", Points()); }
  void crash() override { throw CORBA::NO_PERMISSION(7, CORBA::COMPLETED_NO); }
  void ring() override { own_rings++; }
  Echo_ptr moved() override { return Sample::Echo::_duplicate(forwarder); }
};

int main(int count, char** arguments) {
  CORBA::ORB_var orb = CORBA::ORB_init(count, arguments);
  CORBA::Object_var root = orb->resolve_initial_references("RootPOA");
  PortableServer::POA_var adapter = PortableServer::POA::_narrow(root);
  Server server, old;
  old.target = server._this();
  server.forwarder = old._this();
  adapter->the_POAManager()->activate();
  std::cout << orb->object_to_string(old.target) << std::endl;
  orb->run();
}
